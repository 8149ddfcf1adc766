use robotgate::robots::{Robots, Target};
use robotgate::routes::{Routes, Visit};

fn read(target: &str) -> Visit<'_> {
    Visit { target: target.as_bytes(), rule: None, is_write: false }
}

fn name(random: &mut fastrand::Rng) -> String {
    (0..8).map(|_| random.lowercase()).collect()
}

/// Each `{}` becomes a new name.
fn fill(template: &str, random: &mut fastrand::Rng) -> String {
    template.split("{}").map(String::from).reduce(|url, part| url + &name(random) + &part).unwrap()
}

#[test]
fn fixed_words_are_learned_and_names_are_not() {
    let cases = [
        ("/", "/$"),
        ("/{}/{}/commits/branch/main/{}", "/*/*/commits/"),
        ("/{}/{}/issues", "/*/*/issues$"),
        ("/{}/{}/-/blame/{}", "/*/*/-/blame/"),
        ("/api/v1/repos/{}/{}/tags/{}", "/api/v1/repos/*/*/tags/"),
        ("/search?q={}&facet={}", "/search?"),
        ("/wiki/{}", "/wiki/*"),
        ("/index.php?title={}&action=history", "/index.php?*action=history"),
        ("/index.php?title={}&oldid=1&diff=2", "/index.php?*diff="),
        ("/assets/{}.css?v=1", "/assets/*.css?"),
        ("/shop/{}.html", "/shop/*.html"),
        ("/shop/{}.html?colour={}", "/shop/*.html?"),
    ];
    let (mut routes, mut random) = (Routes::default(), fastrand::Rng::with_seed(1));
    for _ in 0..40 {
        for (template, _) in cases {
            routes.learn(read(&fill(template, &mut random)));
        }
    }
    for (template, shape) in cases {
        assert_eq!(routes.get(routes.find(read(&fill(template, &mut random)))).to_string(), shape);
    }
}

#[test]
fn a_url_keeps_a_route_when_its_folder_is_learned_from_other_urls() {
    let (mut routes, stylesheet) = (Routes::default(), read("/assets/css/index.css?v=1"));
    let first = routes.learn(stylesheet);
    for image in ["/assets/img/1.png", "/assets/img/2.png", "/assets/img/3.png", "/assets/img/4.png"] {
        routes.learn(read(image));
        assert_eq!(routes.find(stylesheet), first, "after {image}");
    }
    let finer = routes.learn(stylesheet);
    assert_eq!(routes.get(finer).to_string(), "/assets/*/*.*?");
    assert_eq!(routes.find(stylesheet), finer);
}

#[test]
fn no_route_spans_two_rules_or_both_reads_and_writes() {
    let robots = Robots::parse("User-agent: *\nDisallow: /wiki/A\nDisallow: /wiki/B");
    let mut routes = Routes::default();
    let mut learn = |target: &str, is_write| {
        let rule = robots.global().unwrap().decide(&Target::new(target.as_bytes()));
        routes.learn(Visit { target: target.as_bytes(), rule, is_write })
    };
    (0..9).for_each(|_| _ = learn("/wiki/C1", false));
    let mut ids: Vec<_> = [("A1", false), ("A2", false), ("B1", false), ("C1", false), ("C1", true)]
        .map(|(page, is_write)| learn(&format!("/wiki/{page}"), is_write))
        .into();
    ids.dedup();
    assert_eq!(ids.len(), 4);
}

#[test]
fn a_flood_of_invented_paths_neither_grows_nor_flushes_the_table() {
    let (mut routes, mut random) = (Routes::default(), fastrand::Rng::with_seed(2));
    (0..9).for_each(|_| _ = routes.learn(read("/search?q=a")));
    let search = routes.find(read("/search?q=a"));
    for _ in 0..100_000 {
        routes.learn(read(&fill("/{}/{}/{}", &mut random)));
    }
    assert!(routes.all().len() < 10);
    for _ in 0..20_000 {
        let segments = (0..random.usize(1..6)).map(|_| format!("/{}{}", random.lowercase(), random.char('a'..'c')));
        let repeated = String::from_iter(segments);
        (0..12).for_each(|_| _ = routes.learn(read(&repeated)));
    }
    assert!(routes.all().len() <= Routes::MAX);
    assert_eq!(routes.find(read("/search?q=b")), search);
}
