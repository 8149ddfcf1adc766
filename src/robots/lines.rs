//! Splits a file into `key: value` lines, as leniently as Google does.

/// Google cuts a line here and still applies what is left.
const MAX_LINE: usize = 16_663;
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Google reads a key by its prefix, and accepts these misspellings.
const KEYS: &[(&str, Key)] = &[
    ("disallow", Key::Disallow),
    ("allow", Key::Allow),
    ("user-agent", Key::UserAgent),
    ("useragent", Key::UserAgent),
    ("user agent", Key::UserAgent),
    ("dissallow", Key::Disallow),
    ("dissalow", Key::Disallow),
    ("disalow", Key::Disallow),
    ("diasllow", Key::Disallow),
    ("disallaw", Key::Disallow),
    ("crawl-delay", Key::CrawlDelay),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    UserAgent,
    Allow,
    Disallow,
    CrawlDelay,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: u32,
    pub key: Key,
    pub value: &'a [u8],
    pub written_key: &'a [u8],
    pub has_colon: bool,
}

/// The lines of `body` that hold a key and a value.
pub fn lines(body: &[u8]) -> impl Iterator<Item = Line<'_>> {
    raw_lines(body).zip(1..).filter_map(|(text, number)| {
        let (written_key, value, has_colon) = key_and_value(without_comment(text))?;
        Some(Line { number, key: Key::read(written_key), value, written_key, has_colon })
    })
}

/// Every line, ended by CR, LF or both. Google skips even part of a byte order mark.
pub fn raw_lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mark = body.iter().zip(BOM).take_while(|(a, b)| a == b).count();
    let mut rest = &body[mark..];
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, end) = rest.split_at(memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()));
        rest = end.strip_prefix(b"\r\n").or(end.get(1..)).unwrap_or_default();
        Some(line)
    })
}

pub fn without_comment(line: &[u8]) -> &[u8] {
    let line = &line[..line.len().min(MAX_LINE)];
    line[..memchr::memchr2(b'#', 0, line).unwrap_or(line.len())].trim_ascii()
}

fn key_and_value(line: &[u8]) -> Option<(&[u8], &[u8], bool)> {
    if let Some(colon) = memchr::memchr(b':', line) {
        return Some((line[..colon].trim_ascii(), line[colon + 1..].trim_ascii(), true));
    }
    // A missing colon is forgiven in a line of exactly two words.
    let mut words = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty());
    let pair = (words.next()?, words.next()?, false);
    words.next().is_none().then_some(pair)
}

impl Key {
    fn read(text: &[u8]) -> Self {
        let starts_with =
            |prefix: &str| text.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix.as_bytes()));
        KEYS.iter().find(|(prefix, _)| starts_with(prefix)).map_or(Self::Other, |&(_, key)| key)
    }
}
