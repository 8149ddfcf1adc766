//! Reads the address lists that operators publish: JSON, JSON inside a page, or lines of text.

use ipnet::IpNet;
use serde_json::Value;

use super::parse_prefix;

#[derive(Debug, thiserror::Error)]
pub enum ListError {
    #[error("the list holds no prefixes")]
    Empty,
    #[error("the list is an HTML page with no prefixes in it")]
    Html,
    #[error("the list is not valid JSON: {0}")]
    Json(serde_json::Error),
    #[error("line {line} of the list is not an address or prefix: {text:.60?}")]
    Line { line: usize, text: String },
    #[error("the list holds {0}, which is wider than /8 (IPv6: /16) and cannot be one operator's")]
    TooWide(IpNet),
}

/// `service` keeps only the entries whose `service` starts with it, as AWS's list needs.
pub fn parse_list(body: &[u8], service: Option<&str>) -> Result<Vec<IpNet>, ListError> {
    let text = String::from_utf8_lossy(body);
    let text = text.trim_start_matches('\u{feff}');
    let mut prefixes = Vec::new();
    match text.trim_start().as_bytes().first() {
        Some(b'{' | b'[') => {
            collect(&serde_json::from_str(text).map_err(ListError::Json)?, service, false, &mut prefixes)
        }
        Some(b'<') => collect(&json_in_page(text).ok_or(ListError::Html)?, service, false, &mut prefixes),
        _ => prefixes = lines(text)?,
    }
    let too_wide = |net: &&IpNet| net.prefix_len() < if net.addr().is_ipv4() { 8 } else { 16 };
    match prefixes.iter().find(too_wide) {
        Some(&net) => Err(ListError::TooWide(net)),
        None if prefixes.is_empty() => Err(ListError::Empty),
        None => Ok(prefixes),
    }
}

/// Publishers agree on no key names, so any address counts. It must be within an array, though:
/// an error document may quote the caller's own address.
fn collect(value: &Value, service: Option<&str>, in_array: bool, prefixes: &mut Vec<IpNet>) {
    match value {
        Value::String(text) if in_array => prefixes.extend(parse_prefix(text.trim())),
        Value::Array(items) => items.iter().for_each(|item| collect(item, service, true, prefixes)),
        Value::Object(fields) => {
            let listed_for = fields.get("service").and_then(Value::as_str);
            if listed_for.zip(service).is_none_or(|(name, wanted)| name.starts_with(wanted)) {
                fields.values().for_each(|field| collect(field, service, in_array, prefixes));
            }
        }
        _ => {}
    }
}

/// Amazon prints its JSON in a code block.
fn json_in_page(page: &str) -> Option<Value> {
    let page = page.replace("&quot;", "\"").replace("&#34;", "\"");
    let start = page[..page.find("\"prefixes\"")?].rfind('{')?;
    serde_json::Deserializer::from_str(&page[start..]).into_iter().next()?.ok()
}

/// One prefix to a line, or an RFC 8805 geofeed, whose first column is the prefix.
fn lines(text: &str) -> Result<Vec<IpNet>, ListError> {
    let mut prefixes = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        for entry in line.split('\r') {
            let field = entry.split(['#', ',']).next().unwrap_or_default().trim();
            if !field.is_empty() {
                let unreadable = || ListError::Line { line: number, text: field.chars().take(60).collect() };
                prefixes.push(parse_prefix(field).ok_or_else(unreadable)?);
            }
        }
    }
    Ok(prefixes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Result<String, String> {
        let prefixes = parse_list(body.as_bytes(), Some("CLOUDFRONT")).map_err(|e| e.to_string())?;
        Ok(prefixes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn every_shape_is_read() {
        for body in [
            r#"{"prefixes": [{"ipv4Prefix": "192.0.2.1"}, {"ipv6Prefix": "2001:db8::/32"}]}"#,
            r#"{"result": {"ipv4_cidrs": ["192.0.2.1/32"], "ipv6_cidrs": ["2001:db8::/32"]}}"#,
            r#"[{"a": "192.0.2.1", "service": "CLOUDFRONT"}, {"a": "192.0.2.9", "service": "EC2"}, "2001:db8::/32"]"#,
            "<style>p{}</style><pre>{&quot;prefixes&quot;: [&quot;192.0.2.1&quot;, &quot;2001:db8::/32&quot;]}</pre>",
            "\u{feff}# ours\r\n\r\n 192.0.2.1 # one\r\n2001:DB8::/32,US,US-TX,,",
        ] {
            assert_eq!(read(body).as_deref(), Ok("192.0.2.1/32 2001:db8::/32"), "{body}");
        }
    }

    #[test]
    fn a_bad_answer_names_its_fault() {
        for (body, fault) in [
            ("", "no prefixes"),
            (r#"{"prefixes": []}"#, "no prefixes"),
            (r#"{"error": "slow down", "ip": "192.0.2.1"}"#, "no prefixes"),
            (r#"{"prefixes": [{"ipv4Prefix": "192.0.2.0/2"#, "not valid JSON"),
            ("<html>Your address is\n192.0.2.1\n</html>", "HTML page"),
            ("192.0.2.0/24\nService Unavailable", "line 2"),
            ("192.0.2.0/24\n0.0.0.0/0", "wider"),
            ("2000::/15", "wider"),
        ] {
            assert!(read(body).is_err_and(|error| error.contains(fault)), "{body}");
        }
    }
}
