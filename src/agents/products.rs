//! Splits a User-Agent header into the names of products.
//!
//! Real headers follow no grammar, so this goes by punctuation. A name is a run of words, such as
//! `Sogou web spider`, and ends at a version or a separator. URLs, e-mail addresses, versions and
//! the word after "like" are not names.

/// No product has a longer name.
pub const MAX_NAME: usize = 64;
/// The longest real headers are about half this. What follows is not read.
const MAX_HEADER: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub name: &'a [u8],
    /// A `/` and a digit follow it.
    pub versioned: bool,
    /// It follows `compatible`, as bots do in a browser's header.
    pub declared: bool,
    /// It stands where a device gives its model.
    pub beside_device: bool,
    pub offset: usize,
}

/// What the header has shown so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// It names a browser's engine.
    pub browser: bool,
    /// It names a phone or television, whose model may be any word.
    pub device: bool,
    /// It gives a URL or an e-mail address, as bots do.
    pub contact: bool,
}

pub struct Products<'a> {
    header: &'a [u8],
    at: usize,
    declared: bool,
    beside_device: bool,
    skip_word: bool,
    pub traits: Traits,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Name,
    Separator,
    /// Joins a name to its version, or the parts of a URL.
    Joiner,
}

const CLASSES: [Class; 256] = {
    let mut classes = [Class::Joiner; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'!' | 0x80.. => Class::Name,
            ..=b' ' | b';' | b',' | b'(' | b')' | b'[' | b']' | b'"' | b'\'' | b'|' => Class::Separator,
            _ => Class::Joiner,
        };
        byte += 1;
    }
    classes
};

impl<'a> Products<'a> {
    pub fn new(header: &'a [u8]) -> Self {
        let header = &header[..header.len().min(MAX_HEADER)];
        let traits = Traits::default();
        Self { header, at: 0, declared: false, beside_device: false, skip_word: false, traits }
    }

    /// Moves past the bytes that `wanted` accepts, and returns them.
    fn take(&mut self, wanted: impl Fn(Class) -> bool) -> &'a [u8] {
        let rest = &self.header[self.at..];
        let length = rest.iter().position(|&byte| !wanted(CLASSES[usize::from(byte)]));
        let taken = &rest[..length.unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// Notes what `word` says of the header. Returns whether it can be part of a name.
    fn read_word(&mut self, word: &[u8], tail: &[u8]) -> bool {
        let is_address = tail.starts_with(b"://") || tail.contains(&b'@') || word.starts_with(b"www.");
        self.traits.contact |= is_address;
        if std::mem::take(&mut self.skip_word) || is_address {
            self.traits.browser |= word == b"Gecko";
            return false;
        }
        match word {
            b"like" | b"Like" | b"with" => self.skip_word = true,
            b"compatible" | b"Compatible" => self.declared = true,
            b"AppleWebKit" | b"Gecko" | b"Presto" => self.traits.browser = true,
            // Internet Explorer says `compatible` too, and then lists its toolbars.
            b"MSIE" | b"Trident" => (self.traits.browser, self.declared) = (true, false),
            b"Android" | b"android" | b"Andr0id" | b"HbbTV" | b"HarmonyOS" | b"KAIOS" | b"FBDV" => {
                (self.traits.device, self.beside_device) = (true, true);
            }
            b"Build" => {}
            _ => return true,
        }
        false
    }

    /// Whether one space and another word follow, rather than a version such as `2.0` or `v2`.
    fn name_goes_on(&self) -> bool {
        match self.header[self.at..] {
            [b' ', b'v' | b'V', b'0'..=b'9', ..] => false,
            [b' ', next, ..] => next.is_ascii_alphabetic(),
            _ => false,
        }
    }
}

impl<'a> Iterator for Products<'a> {
    type Item = Product<'a>;

    fn next(&mut self) -> Option<Product<'a>> {
        loop {
            if self.take(|class| class != Class::Name).contains(&b')') {
                (self.declared, self.beside_device, self.skip_word) = (false, false, false);
            }
            if self.at == self.header.len() {
                return None;
            }
            let (declared, beside_device, offset) = (self.declared, self.beside_device, self.at);
            let (mut end, mut versioned) = (offset, false);
            loop {
                let word = self.take(|class| class == Class::Name);
                let word_end = self.at;
                let tail = self.take(|class| class != Class::Separator);
                // In `Name/1.0+http://…` the URL is not the name's own.
                let version = matches!(tail, [b'/', b'0'..=b'9', ..] | [b'/', b'v', b'0'..=b'9', ..]);
                if !self.read_word(word, if version { b"" } else { tail }) {
                    break;
                }
                (end, versioned) = (word_end, version);
                if !tail.is_empty() || !self.name_goes_on() {
                    break;
                }
                self.at += 1;
            }
            while end > offset && matches!(self.header[end - 1], b'.' | b'-' | b'_' | b'!') {
                end -= 1;
            }
            if end > offset {
                let name = &self.header[offset..end];
                return Some(Product { name, versioned, declared, beside_device, offset });
            }
        }
    }
}

/// Calls `look_up` with `name` in lower case, unless it is too long to be a name.
pub fn with_lowercase<T>(name: &[u8], look_up: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let mut buffer = [0; MAX_NAME];
    let lower = buffer.get_mut(..name.len())?;
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    look_up(lower)
}
