//! A client's side of one request, in HTTP/1 or HTTP/2.

use std::pin::pin;
use std::task::Poll;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Version, header};
use pingora::http::{RequestHeader, ResponseHeader};
use pingora::protocols::http::ServerSession;

use super::failure::Failure;
use super::fields::Fields;
use super::reply::Reply;
use super::response_header::ForClient;
use super::wire::Wire;

/// A refused request's body is read and dropped up to this size, to keep its connection.
const MAX_DISCARDED_BODY: u64 = 1 << 20;
/// The next requests are read this far ahead, in case the connection's end is behind them.
const MAX_READ_AHEAD: usize = 16 << 10;

pub struct Client<'w> {
    pub session: ServerSession,
    /// `None` for HTTP/2, whose connection has a task of its own.
    pub wire: Option<&'w Wire>,
    /// It has closed its side. It may have left, and only a write would show that.
    pub has_closed: bool,
    /// It has been given a final status.
    pub is_answered: bool,
}

pub enum ClientEvent {
    /// All that was queued for it has gone.
    Sent,
    Body {
        data: Bytes,
        ends: bool,
    },
    Closed,
}

impl<'w> Client<'w> {
    pub fn new(session: ServerSession, wire: Option<&'w Wire>) -> Self {
        Self { session, wire, has_closed: false, is_answered: false }
    }

    pub fn request(&self) -> &RequestHeader {
        self.session.req_header()
    }

    pub fn is_sending(&self) -> bool {
        self.wire.is_some_and(Wire::is_sending)
    }

    pub fn is_backed_up(&self) -> bool {
        self.wire.is_some_and(Wire::is_backed_up)
    }

    pub fn expects_continue(&self) -> bool {
        self.request().headers.contains_key(header::EXPECT)
    }

    /// Sends what is queued, and reads the body or else watches for the client's leaving. It may be cancelled.
    pub async fn next(&mut self, reads_body: bool) -> Result<ClientEvent, Failure> {
        let Self { session, wire, has_closed, .. } = self;
        let Some(wire) = wire else {
            if reads_body {
                return read_body(session).await;
            }
            _ = session.watch_h2_stream_close().ok_or(Failure::ClientLeft)?.await;
            return Err(Failure::ClientLeft);
        };
        let mut reading = pin!(async {
            if reads_body {
                return read_body(session).await;
            }
            while !*has_closed && wire.transport().unread().len() < MAX_READ_AHEAD {
                match wire.read_ahead().await {
                    Ok(()) => {}
                    Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                        *has_closed = true;
                        return Ok(ClientEvent::Closed);
                    }
                    Err(_) => return Err(Failure::ClientLeft),
                }
            }
            std::future::pending().await
        });
        std::future::poll_fn(|cx| {
            if wire.is_sending()
                && let Poll::Ready(sent) = wire.poll_send(cx)
            {
                return Poll::Ready(sent.map(|()| ClientEvent::Sent).map_err(|_| Failure::ClientLeft));
            }
            reading.as_mut().poll(cx)
        })
        .await
    }

    /// Passes on an origin's header.
    pub async fn pass_header(&mut self, header: &ForClient<'_>, ends: bool) -> Result<(), Failure> {
        let mut framing = header.framing(self.request());
        if framing.status.is_informational() && !self.takes_interim_answers() {
            return Ok(());
        }
        let Some(wire) = self.wire else {
            framing.headers.reserve(header.response.headers.len());
            header.add_fields(&mut Fields::Http2(&mut framing.headers), self.request());
            return self.write_header(framing.into(), ends).await;
        };
        let mut framing = ResponseHeader::from(framing);
        framing.set_reason_phrase(header.response.get_reason_phrase()).map_err(Failure::of_client)?;
        wire.begin_header();
        self.write_header(framing, ends).await?;
        wire.end_header(|fields| header.add_fields(fields, self.request()));
        Ok(())
    }

    pub async fn write_continue(&mut self) -> Result<(), Failure> {
        if !self.takes_interim_answers() {
            return Ok(());
        }
        self.write_header(ResponseHeader::build(100, Some(0)).map_err(Failure::of_client)?, false).await
    }

    /// HTTP/1.0 has none, and Pingora sends none in HTTP/2.
    fn takes_interim_answers(&self) -> bool {
        self.request().version == Version::HTTP_11
    }

    pub async fn write_header(&mut self, response: ResponseHeader, ends: bool) -> Result<(), Failure> {
        self.is_answered = !response.status.is_informational() || response.status == StatusCode::SWITCHING_PROTOCOLS;
        // An interim answer comes before the request's body by design, and is no reason to close.
        self.session.set_close_on_response_before_downstream_finish(self.is_answered);
        let written = match &mut self.session {
            ServerSession::H2(stream) => stream.write_response_header(Box::new(response), ends),
            session => session.write_response_header(Box::new(response)).await,
        };
        written.map_err(Failure::of_client)
    }

    /// Only HTTP/2 can wait here, for its window.
    pub async fn write_body(&mut self, data: Bytes, ends: bool) -> Result<(), Failure> {
        self.session.write_response_body(data, ends).await.map_err(Failure::of_client)
    }

    pub async fn finish(&mut self, trailers: Option<HeaderMap>) -> Result<(), Failure> {
        if let (ServerSession::H2(stream), Some(trailers)) = (&mut self.session, trailers) {
            return stream.write_trailers(trailers).map_err(Failure::of_client);
        }
        self.session.finish_body().await.map_err(Failure::of_client)
    }

    pub async fn write_reply(&mut self, reply: Reply) -> Result<(), Failure> {
        let Some(wire) = self.wire else {
            let (response, body) = reply.into_parts().map_err(Failure::of_client)?;
            let has_body = !body.is_empty() && self.request().method != Method::HEAD;
            self.write_header(response, !has_body).await?;
            return if has_body { Box::pin(self.write_body(body, true)).await } else { Ok(()) };
        };
        if !self.session.is_body_done() && !self.body_can_be_discarded() {
            self.close_after();
        }
        self.is_answered = true;
        wire.queue(|bytes| reply.write_http1(bytes, &self.request().method, self.is_kept()));
        Ok(())
    }

    fn body_can_be_discarded(&self) -> bool {
        let length =
            self.request().headers.get(header::CONTENT_LENGTH).and_then(|text| text.to_str().ok()?.parse().ok());
        !self.expects_continue() && length.is_some_and(|length: u64| length <= MAX_DISCARDED_BODY)
    }

    /// Makes this the last request of an HTTP/1 connection.
    pub fn close_after(&mut self) {
        self.session.set_keepalive(None);
    }

    pub fn is_kept(&self) -> bool {
        self.session.get_keepalive().is_some()
    }

    /// Ends a response that cannot be completed, so that the client can tell.
    pub fn abort(&mut self) {
        match &mut self.session {
            ServerSession::H2(stream) => stream.shutdown(),
            _ => self.close_after(),
        }
    }
}

async fn read_body(session: &mut ServerSession) -> Result<ClientEvent, Failure> {
    let data = session.read_request_body().await.map_err(Failure::of_client)?;
    let ends = data.is_none() || session.is_body_done();
    Ok(ClientEvent::Body { data: data.unwrap_or_default(), ends })
}
