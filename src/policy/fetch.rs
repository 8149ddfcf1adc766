//! What kind of fetch a request is, as far as its headers show. It decides who can be challenged.

use super::Request;
use crate::agents::speaks_of_errand;

/// API clients and feed readers whose header starts as a browser's does.
const MOZILLA_PROGRAMS: [&str; 3] = ["PowerShell/", "Google-Apps-Script", "Thunderbird/"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetch {
    /// A browser loading a page, which can therefore solve a challenge.
    Page,
    /// A browser loading an image, script or frame, sending a form, or calling an API.
    Part,
    /// git, curl, a feed reader.
    Program,
}

impl Fetch {
    pub fn of(request: &Request) -> Self {
        let names = |program: &&str| memchr::memmem::find(request.user_agent, program.as_bytes()).is_some();
        if !request.user_agent.starts_with(b"Mozilla/")
            || speaks_of_errand(request.user_agent)
            || MOZILLA_PROGRAMS.iter().any(names)
        {
            return Self::Program;
        }
        let is_page = match request.header("sec-fetch-dest") {
            Some(destination) => destination == b"document",
            // Over plain HTTP browsers send no Sec-Fetch headers, and Accept has to tell.
            None => match request.header("accept").unwrap_or(b"*/*") {
                accept if memchr::memmem::find(accept, b"text/html").is_some() => true,
                accept if accept.starts_with(b"*/*") => request.is_https || request.header("referer").is_none(),
                _ => false,
            },
        };
        if is_page && request.method == "GET" { Self::Page } else { Self::Part }
    }
}
