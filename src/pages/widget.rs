//! The part of a page that takes a visitor on to the one that they asked for.

use std::sync::LazyLock;

use maud::{Html, html};

use super::Words;
use crate::challenge::{COOKIE, FROM, GO, LIFE, ZERO_BITS, form_fields};

static SOLVE: LazyLock<String> = LazyLock::new(|| script(include_str!("solve.js")));
static RETRY: LazyLock<String> = LazyLock::new(|| script("setTimeout(leave, data.wait * 1000 - 300);"));

/// The button shows until the script hides it, so it is there whatever stops the script.
///
/// The form has no `action`, which keeps the URL's fragment, and so its fields must repeat the query.
/// `button` is the request's target with the token, and `carried` the token for the script's Referer.
pub fn challenge_widget(words: &Words, ticket: &str, button: Option<(&[u8], &str)>, carried: &str) -> Html {
    html! {
        div #robotgate data-ticket=(ticket) data-token=(carried) data-done=(words.done) {
            p role="status" {}
            @if let Some((target, token)) = button {
                form { (fields(target)) input type="hidden" name=(GO) value=(token); button { (words.button) } }
            }
            a href="/" hidden { (words.back) }
        }
        script { (Html::from_already_escaped_const(&SOLVE)) }
    }
}

/// Its script leaves just before the `Refresh` would, and so takes the token along unseen.
pub fn retry_widget(carried: &str, seconds: u64) -> Html {
    html! {
        div #robotgate data-token=(carried) data-wait=(seconds) {}
        script { (Html::from_already_escaped_const(&RETRY)) }
    }
}

/// Whether the button for `target` takes at most `room` bytes for its query.
pub fn button_fits(target: &[u8], room: usize) -> bool {
    fields(target).into_string().len() <= room
}

fn fields(target: &[u8]) -> Html {
    html! { @for (name, value) in form_fields(target) { input type="hidden" name=(name) value=(value); } }
}

fn script(body: &str) -> String {
    let lines = include_str!("leave.js").lines().chain(body.lines()).map(str::trim);
    let code = String::from_iter(lines.filter(|line| !line.starts_with("//")));
    let code = code
        .replace("{from}", FROM)
        .replace("{go}", GO)
        .replace("{cookie}", COOKIE)
        .replace("{bits}", &ZERO_BITS.to_string())
        .replace("{life}", &LIFE.as_secs().to_string());
    format!("addEventListener(\"DOMContentLoaded\", () => {{{code}}});")
}
