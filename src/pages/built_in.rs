//! robotgate's own page. It is small and on one line, so that nginx can carry it in a header.

use maud::{DOCTYPE, Html, html};

use super::Page;

const STYLE: &str = ":root{color-scheme:light dark;font:1rem/1.5 system-ui,sans-serif}\
    main{max-width:34rem;margin:15vh auto;padding:0 1rem;overflow-wrap:anywhere}\
    button{font:inherit;padding:.5rem 1.5rem}footer{margin-top:3rem;font-size:.85rem;opacity:.75}";

pub fn render(page: &Page, contact: Option<&str>) -> String {
    let words = page.words;
    let markup = html! {
        (DOCTYPE)
        html lang=(words.language) dir=(words.direction()) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="robots" content="noindex";
                meta name="referrer" content="same-origin";
                link rel="icon" href="data:,";
                title { (page.title()) }
                style { (Html::from_already_escaped_const(STYLE)) }
            }
            body { main {
                h1 { (page.title()) }
                p { (page.message()) }
                @if let Some(widget) = &page.widget { (widget) }
                (contact_line(contact))
                footer {
                    p lang="en" dir="ltr" { (page.reason) }
                    (id_line(page))
                    @if let Some(notice) = &words.translated { p { (notice) } }
                }
            } }
        }
    };
    markup.into_string()
}

pub fn contact_line(contact: Option<&str>) -> Html {
    html! { @if let Some(contact) = contact { p dir="auto" { (contact) } } }
}

pub fn id_line(page: &Page) -> Html {
    html! { p { (page.words.request_id) ": " (page.request_id) } }
}
