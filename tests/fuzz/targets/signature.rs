//! Lines for the headers that signatures and passes are read from, then a key directory, then a target with tokens.
#![no_main]

use std::time::SystemTime;

use robotgate::challenge::{Passes, Purpose, Stripped, Token};
use robotgate::net::Client;
use robotgate::policy::{PublicKey, Request, Signature};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut lines = data.split(|&byte| byte == b'\n');
    let names = ["signature-input", "signature-agent", "signature", "cookie"].map(http::HeaderName::from_static);
    let headers =
        names.into_iter().zip(&mut lines).filter_map(|(name, line)| Some((name, line.try_into().ok()?))).collect();
    let request = Request { headers: Some(&headers), ..Request::get("a.example", b"/a?b", b"", Client::UNKNOWN) };
    _ = PublicKey::parse_directory(lines.next().unwrap_or_default());
    let now = SystemTime::UNIX_EPOCH;
    assert!(Signature::all_of(&request, now).iter().all(|signature| !signature.is_made_by(&[], now)));
    let passes = Passes::new("secret");
    assert!(passes.held_by(&request, now).is_none());

    let request = Request { target: lines.next_back().unwrap_or_default(), ..request };
    if let Some(Stripped { url, go, from }) = Stripped::of(request.target) {
        assert!(Stripped::of(&url).is_none());
        assert!(go.iter().chain(&from).all(|forged| Token::open(forged, &request, &passes).is_none()));
    }
    let sealed = Token::new(Purpose::Challenge, &request, &passes, now).seal(&request, &passes);
    let token = Token::open(&sealed, &request, &passes).unwrap();
    assert!(token.is_for(request.target));
    passes.cookies_for(&token, &request, now);
});
