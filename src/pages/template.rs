//! An operator's own page, in Jinja's syntax.

use std::collections::{BTreeMap, HashSet};
use std::sync::Once;

use http::StatusCode;
use maud::Html;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use super::built_in::{contact_line, id_line};
use super::{Occasion, Page, Words};

const NAME: &str = "page";
/// Steps of the template's program, so that a loop in it cannot hold up a flood of refusals.
const FUEL: u64 = 20_000;

#[derive(Debug)]
pub struct Template {
    environment: Environment<'static>,
    variables: HashSet<String>,
    failure_is_logged: Once,
}

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("line {}: {}{}", .0.line().unwrap_or(1), .0.kind(), .0.detail().map(|detail| format!(": {detail}")).unwrap_or_default())]
    Invalid(#[from] minijinja::Error),
    #[error("unknown variable `{name}`; a page has {}", known.join(", "))]
    UnknownVariable { name: String, known: Vec<&'static str> },
}

impl Template {
    /// Also tries it on a sample, so that it fails with the config and not before a visitor.
    pub fn new(source: String, occasion: Occasion) -> Result<Self, TemplateError> {
        let mut environment = Environment::new();
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_fuel(Some(FUEL));
        environment.add_template_owned(NAME, source)?;

        let template = environment.get_template(NAME)?;
        let (variables, sample) = (template.undeclared_variables(false), context(&sample(occasion), None));
        let is_known = |name: &str| sample.contains_key(name) || environment.globals().any(|global| global.0 == name);
        if let Some(name) = variables.iter().filter(|name| !is_known(name)).min() {
            return Err(TemplateError::UnknownVariable { name: name.clone(), known: sample.into_keys().collect() });
        }
        template.render(sample)?;
        Ok(Self { environment, variables, failure_is_logged: Once::new() })
    }

    /// What no page may lack is added at the end, so a plain HTML file is a template too.
    pub(super) fn render(&self, page: &Page, contact: Option<&str>) -> Option<String> {
        let rendered = self.environment.get_template(NAME).and_then(|template| template.render(context(page, contact)));
        let mut html = match rendered {
            Ok(html) => html,
            Err(error) => {
                let (occasion, error) = (page.occasion, TemplateError::from(error));
                let warn =
                    || tracing::warn!("the template for {occasion:?} failed, so the built-in page is shown: {error}");
                self.failure_is_logged.call_once(warn);
                return None;
            }
        };
        if let Some(widget) = page.widget.clone().map(Html::into_string).filter(|widget| !html.contains(widget)) {
            html.push_str(&widget);
        }
        if !self.variables.contains("contact") {
            html.push_str(&contact_line(contact).into_string());
        }
        if !self.variables.contains("request_id") {
            html.push_str(&id_line(page).into_string());
        }
        Some(html)
    }
}

fn context(page: &Page, contact: Option<&str>) -> BTreeMap<&'static str, Value> {
    let widget = page.widget.clone().unwrap_or_default().into_string();
    BTreeMap::from([
        ("status", page.status.as_u16().into()),
        ("title", page.title().into()),
        ("message", page.message().into()),
        ("language", page.words.language.as_str().into()),
        ("direction", page.words.direction().into()),
        ("reason", page.reason.into()),
        ("request_id", page.request_id.into()),
        ("contact", contact.unwrap_or_default().into()),
        ("host", page.host.into()),
        ("path", page.path.into()),
        ("retry_after", page.retry_after.unwrap_or(0).into()),
        ("widget", Value::from_safe_string(widget)),
    ])
}

fn sample(occasion: Occasion) -> Page<'static> {
    Page {
        occasion,
        status: StatusCode::TOO_MANY_REQUESTS,
        words: &Words::all()[0],
        reason: "A reason.",
        request_id: "0123456789abcdef",
        host: "example.com",
        path: "/",
        retry_after: Some(1),
        widget: None,
    }
}
