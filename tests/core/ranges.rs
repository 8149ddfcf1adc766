use robotgate::net::parse_list;

use crate::common::public_data;

#[test]
fn every_published_list_parses_to_its_known_size() {
    let Some(data) = public_data() else { return };
    let folder = data.join("ranges");
    let index = std::fs::read_to_string(folder.join("SOURCES.md")).unwrap();
    let rows = Vec::from_iter(
        index.lines().filter(|line| line.starts_with("| `")).map(|row| Vec::from_iter(row.split('|').map(str::trim))),
    );
    assert!(rows.len() >= 30);
    for row in rows {
        let body = std::fs::read(folder.join(row[1].trim_matches('`'))).unwrap();
        assert_eq!(parse_list(&body, None).unwrap().len().to_string(), row[6], "{}", row[1]);
    }
    let cloudfront =
        parse_list(&std::fs::read(folder.join("aws-ip-ranges.json")).unwrap(), Some("CLOUDFRONT")).unwrap();
    assert!((100..1000).contains(&cloudfront.len()), "{}", cloudfront.len());
}
