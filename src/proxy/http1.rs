//! An HTTP/1 connection: one request after another, and then a close that loses nothing.

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::BytesMut;
use http::Method;
use pingora::protocols::http::ServerSession;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::client::Client;
use super::facts::Peer;
use super::failure::Rejection;
use super::reply::Reply;
use super::timer::Timer;
use super::wire::Wire;
use super::worker::{LAST_CALL, Worker};
use super::{forward, stream};
use crate::clock;
use crate::config::Limits;
use crate::telemetry::Record;

/// Pingora's limit.
const MAX_FIELDS: usize = 256;
/// After the last answer, how long a client may stay silent before it closes, and how long it may go on sending.
const LINGER: Duration = Duration::from_secs(5);
const LONGEST_LINGER: Duration = Duration::from_secs(30);
/// With its header, it fits in TCP's first window.
const SMALL_BODY: usize = 8 << 10;

enum Next {
    Request,
    Close,
    /// The client has said that it will send no more, and its answer is too small to be overtaken by a reset.
    CloseAtOnce,
}

pub async fn serve(worker: &Worker, wire: Wire, peer: Peer) {
    let mut timer = Timer::default();
    let mut draining = pin!(async {
        worker.draining().await;
        // Its next request may be on its way, and the new process would never see that.
        if worker.edge.is_handed_over.load(Ordering::Relaxed) {
            sleep(LAST_CALL).await;
        }
    });
    loop {
        let limits = worker.limits();
        while !has_request(&wire) {
            let arrived = tokio::select! {
                biased;
                arrived = timer.within(Some(limits.idle_timeout), wire.read_ahead()) => arrived,
                () = &mut draining => None,
            };
            if !matches!(arrived, Some(Ok(()))) {
                return shut_down(&wire, &mut timer).await;
            }
        }
        // Boxed, so that an idle connection does not hold what a request takes.
        let next = Box::pin(serve_request(worker, &wire, peer, &limits, &mut timer)).await;
        // A client that does not listen is not lingered for either.
        if !send(worker, &wire, &limits, &mut timer).await {
            return;
        }
        match next {
            Next::Request => {}
            Next::CloseAtOnce if !has_request(&wire) => return shut_down(&wire, &mut timer).await,
            Next::Close | Next::CloseAtOnce => return Box::pin(linger(worker, &wire)).await,
        }
    }
}

/// Returns whether the client took all that was queued.
async fn send(worker: &Worker, wire: &Wire, limits: &Limits, timer: &mut Timer) -> bool {
    worker.outbox.offer(wire).await;
    !wire.is_sending() || matches!(timer.within(Some(limits.client_timeout), wire.send()).await, Some(Ok(())))
}

async fn shut_down(wire: &Wire, timer: &mut Timer) {
    _ = timer.within(Some(LAST_CALL), wire.take_transport().shutdown()).await;
}

/// Drops the empty lines that some clients send after a body.
fn has_request(wire: &Wire) -> bool {
    let mut transport = wire.transport();
    let blank = transport.unread().iter().take_while(|byte| b"\r\n".contains(byte)).count();
    transport.consume(blank);
    !transport.unread().is_empty()
}

async fn serve_request(worker: &Worker, wire: &Wire, peer: Peer, limits: &Limits, timer: &mut Timer) -> Next {
    let header = timer.within(Some(limits.header_timeout), read_header(wire, limits.header_size.get())).await;
    let parsed = match header.unwrap_or(Err(Rejection::ClientTimeout)) {
        Ok(Some(header)) => parse(wire, header).await,
        Ok(None) => return Next::Close,
        Err(rejection) => Err(rejection),
    };
    let mut client = match parsed {
        Ok(session) => Client::new(session, Some(wire)),
        Err(rejection) => {
            reject(worker, wire, peer, rejection);
            return Next::Close;
        }
    };
    let has_body = !client.session.is_body_done();
    let is_clients_last = !client.is_kept() && !has_body;
    forward::serve(worker, peer, &mut client, limits, timer).await;

    if is_clients_last && client.session.body_bytes_sent() <= SMALL_BODY && !wire.is_backed_up() {
        return Next::CloseAtOnce;
    }
    if !client.is_kept() {
        return Next::Close;
    }
    if !has_body {
        return Next::Request;
    }
    // The client may send the rest of its body only once it has the answer.
    if !send(worker, wire, limits, timer).await {
        drop(wire.take_transport());
        return Next::Close;
    }
    // This reads what is left of the body, and returns what was read past its end.
    let Some(Ok(Some(finished))) = timer.within(Some(limits.client_timeout), Box::pin(client.session.finish())).await
    else {
        return Next::Close;
    };
    if let (_, Some(next_request)) = finished.into_parts() {
        wire.transport().put_back(next_request);
    }
    Next::Request
}

/// Exactly one header, up to its empty line. `None` if the client leaves first.
async fn read_header(wire: &Wire, max_size: usize) -> Result<Option<BytesMut>, Rejection> {
    let mut searched = 0;
    loop {
        {
            let mut transport = wire.transport();
            let unread = transport.unread();
            let ends_header = |line_end: usize| match unread[line_end + 1..] {
                [b'\r', b'\n', ..] => Some(line_end + 3),
                [b'\n', ..] => Some(line_end + 2),
                _ => None,
            };
            match memchr::memchr_iter(b'\n', &unread[searched..]).find_map(|at| ends_header(searched + at)) {
                Some(length) if length <= max_size => return Ok(Some(transport.take_unread(length))),
                None if unread.len() <= max_size => searched = unread.len().saturating_sub(2),
                _ => return Err(Rejection::HeaderTooLarge),
            }
            // No method starts so, and a TLS hello or the like may never send an empty line.
            if !unread[0].is_ascii_graphic() {
                return Err(Rejection::BadRequest);
            }
        }
        if wire.read_ahead().await.is_err() {
            return Ok(None);
        }
    }
}

async fn parse(wire: &Wire, mut header: BytesMut) -> Result<ServerSession, Rejection> {
    if header.len() > 3 * MAX_FIELDS && memchr::memchr_iter(b'\n', &header).count() > MAX_FIELDS + 2 {
        return Err(Rejection::HeaderTooLarge);
    }
    escape_target(&mut header);
    let mut session = ServerSession::new_http1(stream::for_http1(wire.clone()));
    session.set_pipelining_enabled(true);
    session.set_pipelined_prefix(header);
    // It has all the header, so the only timeouts are those around robotgate's own steps.
    session.set_read_timeout(None);
    match session.read_request().await {
        Ok(true) => Ok(session),
        _ => Err(Rejection::BadRequest),
    }
}

/// Scripts send targets with bytes that browsers would escape, such as `?q={"a":1}`, which Pingora refuses.
fn escape_target(header: &mut BytesMut) {
    let (line, rest) = header.split_at(memchr::memchr(b'\n', header).unwrap_or(0));
    let is_odd = |byte: u8| matches!(byte, b'"' | b'<' | b'>' | b'`' | 0x80..);
    if !line.iter().fold(false, |found, &byte| found | is_odd(byte)) {
        return;
    }
    let target = line.split(|&byte| byte == b' ').nth(1).unwrap_or_default();
    if http::Uri::try_from(target).is_ok() && str::from_utf8(target).is_ok() {
        return;
    }
    let mut escaped = BytesMut::with_capacity(header.len() + 16);
    for &byte in line {
        if is_odd(byte) {
            escaped.extend_from_slice(percent_encoding::percent_encode_byte(byte).as_bytes());
        } else {
            escaped.extend_from_slice(&[byte]);
        }
    }
    escaped.extend_from_slice(rest);
    *header = escaped;
}

/// Answers a client whose request was not read.
pub fn reject(worker: &Worker, wire: &Wire, peer: Peer, rejection: Rejection) {
    let mut record = Record::new(clock::wall(), peer.address);
    if let Some(reply) = Reply::failure(&rejection.into(), None, &record) {
        reply.note_in(&mut record);
        wire.queue(|bytes| reply.write_http1(bytes, &Method::GET, false));
    }
    worker.app().record(None, &record);
}

/// Input that arrives after a close resets the connection, which can destroy the answer on its way.
/// So the client is heard out first.
pub async fn linger(worker: &Worker, wire: &Wire) {
    let mut transport = wire.take_transport();
    let hear_out = async {
        _ = transport.shutdown().await;
        let mut discarded = Vec::with_capacity(8 << 10);
        while let Ok(Ok(1..)) = timeout(LINGER, transport.read_buf(&mut discarded)).await {
            discarded.clear();
        }
    };
    tokio::select! {
        biased;
        _ = timeout(LONGEST_LINGER, hear_out) => {}
        () = async { worker.draining().await; sleep(LAST_CALL).await } => {}
    }
}
