//! One request on a connection to an origin.

use std::pin::pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use h2::SendStream;
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use pingora::connectors::http::v2::ConnectionRef;
use pingora::http::ResponseHeader;
use pingora::protocols::http::v1::client::HttpSession;
use pingora::protocols::http::v2::client::Http2Session;
use pingora::{Error, ErrorType, OkOrErr, Result};

use crate::proxy::failure::NoStream;
use crate::proxy::fields::Fields;
use crate::proxy::stream;
use crate::proxy::transport::Transport;
use crate::proxy::wire::Wire;

pub enum Connection {
    Http1(Wire),
    Http2(ConnectionRef),
}

pub struct Origin {
    session: Session,
    unsent: Unsent,
    /// It has stopped taking the request. Its answer may still come, and say why.
    has_stopped_reading: bool,
}

/// Of an answer.
pub enum Part {
    /// [`Origin::header`] has it.
    Header {
        ends: bool,
    },
    Body {
        data: Bytes,
        ends: bool,
    },
    Trailers(Option<Box<HeaderMap>>),
}

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Session {
    Http1(HttpSession),
    Http2(Box<Http2Session>),
}

/// What has been written and not yet sent.
enum Unsent {
    Http1(Wire),
    Http2 { stream: SendStream<Bytes>, piece: Option<(Bytes, bool)> },
}

impl Connection {
    pub(super) fn is_open(&self) -> bool {
        match self {
            Self::Http1(wire) => wire.is_quiet(),
            Self::Http2(shared) => !shared.is_closed() && !shared.is_shutting_down(),
        }
    }

    pub(super) fn is_in_use(&self) -> bool {
        matches!(self, Self::Http2(shared) if !shared.is_idle())
    }

    /// Another handle, if it has room for another request at the same time.
    pub fn share(&self) -> Option<Self> {
        match self {
            Self::Http2(shared) if self.is_open() && shared.more_streams_allowed() => Some(Self::Http2(shared.clone())),
            _ => None,
        }
    }
}

impl Origin {
    /// Queues a request's header. [`Self::next`] sends it.
    pub async fn ask(
        connection: Connection,
        mut framing: Parts,
        add_fields: impl FnOnce(&mut Fields),
        has_body: bool,
    ) -> Result<Self> {
        let (session, unsent) = match connection {
            Connection::Http1(wire) => {
                let mut session = HttpSession::new(stream::for_http1(wire.clone()));
                wire.begin_header();
                session.write_request_header(Box::new(framing.into())).await?;
                wire.end_header(add_fields);
                (Session::Http1(session), Unsent::Http1(wire))
            }
            Connection::Http2(shared) => {
                add_fields(&mut Fields::Http2(&mut framing.headers));
                Box::pin(ask_by_http2(shared, framing, has_body)).await?
            }
        };
        Ok(Self { session, unsent, has_stopped_reading: false })
    }

    /// `None` for HTTP/2, whose connection has a task of its own.
    pub fn wire(&self) -> Option<&Wire> {
        match &self.unsent {
            Unsent::Http1(wire) => Some(wire),
            Unsent::Http2 { .. } => None,
        }
    }

    /// The last that [`Self::next`] has told of.
    pub fn header(&self) -> &ResponseHeader {
        let header = match &self.session {
            Session::Http1(session) => session.resp_header(),
            Session::Http2(session) => session.response_header(),
        };
        header.expect("a header has been read")
    }

    pub fn is_http2(&self) -> bool {
        matches!(self.session, Session::Http2(_))
    }

    pub fn takes_body(&self) -> bool {
        !self.has_stopped_reading && !self.unsent.is_sending()
    }

    /// Queues a piece of the request's body. Call it only while it [`Self::takes_body`].
    pub async fn write_body(&mut self, data: Bytes, ends: bool) -> Result<()> {
        match (&mut self.session, &mut self.unsent) {
            (Session::Http1(session), _) => {
                // An empty chunk would end the body.
                if !data.is_empty() {
                    session.write_body(&data).await?;
                }
                if ends {
                    session.finish_body().await?;
                }
            }
            (_, Unsent::Http2 { piece, .. }) => *piece = Some((data, ends)),
            (Session::Http2(_), Unsent::Http1(_)) => unreachable!("`ask` pairs them"),
        }
        Ok(())
    }

    /// The next part of the answer, or `None` once all that was queued has gone. It may be cancelled.
    pub async fn next(&mut self, reads_answer: bool) -> Result<Option<Part>> {
        let Self { session, unsent, has_stopped_reading } = self;
        let mut reading = pin!(async {
            match session {
                Session::Http1(session) => read_by_http1(session).await,
                Session::Http2(session) => Box::pin(read_by_http2(session)).await,
            }
        });
        std::future::poll_fn(|cx| {
            if !*has_stopped_reading
                && unsent.is_sending()
                && let Poll::Ready(is_sent) = unsent.poll_send(cx)
            {
                *has_stopped_reading = !is_sent;
                return Poll::Ready(Ok(None));
            }
            if reads_answer { reading.as_mut().poll(cx).map_ok(Some) } else { Poll::Pending }
        })
        .await
    }

    /// The connection, if it can take another request. The request must have been written whole.
    pub async fn into_reusable(self) -> Option<Connection> {
        let (Session::Http1(mut session), Unsent::Http1(wire)) = (self.session, self.unsent) else { return None };
        session.respect_keepalive();
        session.reuse().await?;
        (!self.has_stopped_reading && !wire.is_sending()).then_some(Connection::Http1(wire))
    }

    pub fn was_upgraded(&self) -> bool {
        matches!(&self.session, Session::Http1(session) if session.was_upgraded())
    }

    /// The stream after a 101, with whatever came in the same read as that.
    pub async fn into_tunnel(self) -> Option<Transport> {
        let (Session::Http1(mut session), Unsent::Http1(wire)) = (self.session, self.unsent) else { return None };
        wire.send().await.ok()?;
        // With the stream gone from under it, the session has only what it had already read.
        let mut transport = wire.take_transport();
        if let Ok(Some(early)) = session.read_body_ref().await {
            transport.put_back(early.into());
        }
        Some(transport)
    }
}

impl Unsent {
    fn is_sending(&self) -> bool {
        match self {
            Self::Http1(wire) => wire.is_sending(),
            Self::Http2 { piece, .. } => piece.is_some(),
        }
    }

    /// Returns whether the origin took it all.
    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        let (stream, unsent) = match self {
            Self::Http1(wire) => return wire.poll_send(cx).map(|sent| sent.is_ok()),
            Self::Http2 { stream, piece } => (stream, piece),
        };
        while let Some((data, ends)) = unsent {
            stream.reserve_capacity(data.len());
            while stream.capacity() == 0 && !data.is_empty() {
                let Some(Ok(_)) = ready!(stream.poll_capacity(cx)) else { return Poll::Ready(false) };
            }
            let piece = data.split_to(stream.capacity().min(data.len()));
            if stream.send_data(piece, *ends && data.is_empty()).is_err() {
                return Poll::Ready(false);
            }
            if data.is_empty() {
                *unsent = None;
            }
        }
        Poll::Ready(true)
    }
}

async fn ask_by_http2(shared: ConnectionRef, request: Parts, has_body: bool) -> Result<(Session, Unsent)> {
    let refused = || Error::because(ErrorType::H2Error, "it takes no more streams", NoStream);
    let mut session = shared.spawn_stream().await.ok().flatten().ok_or_else(refused)?;
    session.write_request_header(Box::new(request.into()), !has_body)?;
    let stream = session.take_request_body_writer().or_err(ErrorType::InternalError, "no stream for the body")?;
    Ok((Session::Http2(Box::new(session)), Unsent::Http2 { stream, piece: None }))
}

async fn read_by_http1(session: &mut HttpSession) -> Result<Part> {
    let is_interim = |status: StatusCode| status.is_informational() && status != StatusCode::SWITCHING_PROTOCOLS;
    if session.get_status().is_none_or(is_interim) {
        session.read_response().await?;
        return Ok(Part::Header { ends: session.is_body_done() });
    }
    let data = session.read_body_bytes().await?;
    Ok(Part::Body { ends: data.is_none() || session.is_body_done(), data: data.unwrap_or_default() })
}

async fn read_by_http2(session: &mut Http2Session) -> Result<Part> {
    if session.response_header().is_none() {
        session.read_response_header().await?;
        return Ok(Part::Header { ends: has_ended(session)? });
    }
    match session.read_response_body().await? {
        Some(data) => Ok(Part::Body { data, ends: has_ended(session)? }),
        None => Ok(Part::Trailers(session.read_trailers().await?.map(Box::new))),
    }
}

/// An origin that has answered early resets the stream with no error, to stop the upload (RFC 9113, section 8.1).
fn has_ended(session: &mut Http2Session) -> Result<bool> {
    session.check_response_end_or_error().or_else(|error| {
        let reason = error.root_cause().downcast_ref::<h2::Error>().and_then(h2::Error::reason);
        if reason == Some(h2::Reason::NO_ERROR) { Ok(true) } else { Err(error) }
    })
}
