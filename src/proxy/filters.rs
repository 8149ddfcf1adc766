//! The hooks that Pingora calls for each request, in the order that it calls them.

use std::os::fd::RawFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use http::{StatusCode, Version, header};
use pingora::http::{RequestHeader, ResponseHeader};
use pingora::modules::http::HttpModules;
use pingora::protocols::{ALPN, Digest};
use pingora::proxy::{FailToProxy, ProxyHttp, Session};
use pingora::server::ShutdownWatch;
use pingora::upstreams::peer::HttpPeer;
use pingora::{Error, ErrorSource, ErrorType, OkOrErr, Result};

use super::exchange::{EXCHANGE, Exchange, Link, Phase};
use super::facts::{self, Arrival};
use super::failure::{Failure, Retries};
use super::headers::{self, BotLabels};
use super::reply::{Rejection, Reply};
use super::upgrade::Latch;
use super::{compat, forward_auth};
use crate::config::{Limits, RobotsSource};
use crate::gate::Gate;
use crate::sources::{Endpoint, LiveSite, Pool, Snapshot};

/// A refused request's body is read and dropped up to this size, to keep its connection.
const MAX_DISCARDED_BODY: u64 = 1 << 20;

#[derive(Clone)]
pub struct Filters {
    pub gate: Arc<Gate>,
    pub https_port: Option<u16>,
    pub draining: ShutdownWatch,
}

pub struct Context {
    exchange: Arc<Exchange>,
    forwarding: Option<Forwarding>,
}

/// A request on its way to an origin. It holds no snapshot, which a WebSocket would keep for days.
struct Forwarding {
    live: Arc<LiveSite>,
    pool: Arc<Pool>,
    limits: Limits,
    arrival: Arrival,
    bot: Option<BotLabels>,
    started: Instant,
    endpoint: Option<Arc<Endpoint>>,
    latch: Option<Arc<Latch>>,
    retries: Retries,
    answered: bool,
}

impl Filters {
    /// `Err` is an answer of robotgate's own.
    async fn route(&self, snapshot: &Snapshot, header: &mut RequestHeader, link: Link) -> Result<Forwarding, Reply> {
        if let Some(asker) = link.forward_auth {
            return Err(Box::pin(forward_auth::answer(&self.gate, snapshot, header, link, asker)).await);
        }
        facts::settle_target(header)?;
        let authority = facts::authority(header);
        let host = facts::host(authority)?;
        let live = snapshot.site(&host).ok_or(Rejection::UnknownHost)?;
        let arrival = Arrival::of(header, link, snapshot);
        let request = arrival.request(header, header.method.as_str(), (authority, &host), header.raw_path());

        if let Some(token) = request.acme_token() {
            if let Some(answer) = self.gate.sources.issuer.answer(token) {
                return Err(Reply::text(StatusCode::OK, answer));
            }
        } else if live.site.redirect_http
            && !request.is_https
            && let Some(redirect) = headers::redirect_to_https(&request, authority, self.https_port)
        {
            return Err(redirect);
        }

        let outcome = self.gate.decide(snapshot, live, &request).await;
        if let Some(refusal) = outcome.enforced() {
            return Err(Reply::refusal(&outcome.verdict, refusal, &request, snapshot));
        }
        let asks_for_rules = request.is_get_or_head() && header.uri.path() == "/robots.txt";
        if asks_for_rules
            && matches!(live.site.robots, RobotsSource::File(_))
            && let Some(slot) = &live.shared_slot
        {
            return Err(Reply::robots_txt(slot.published.load().current.body()));
        }
        Ok(Forwarding {
            pool: live.pool.clone().ok_or(Rejection::UnknownHost)?,
            live: live.clone(),
            limits: snapshot.config.limits,
            arrival,
            bot: BotLabels::of(&outcome.verdict),
            started: Instant::now(),
            endpoint: None,
            latch: None,
            retries: Retries::default(),
            answered: false,
        })
    }
}

impl Context {
    fn forwarding(&mut self) -> (&Exchange, &mut Forwarding) {
        (&self.exchange, self.forwarding.as_mut().expect("Pingora forwards only what `request_filter` let through"))
    }
}

#[async_trait]
impl ProxyHttp for Filters {
    type CTX = Context;

    fn new_ctx(&self) -> Context {
        Context { exchange: EXCHANGE.with(Arc::clone), forwarding: None }
    }

    /// The default adds a compression module that costs time even while it is off.
    fn init_downstream_modules(&self, _: &mut HttpModules) {}

    async fn request_filter(&self, session: &mut Session, ctx: &mut Context) -> Result<bool> {
        let snapshot = self.gate.sources.snapshot.load_full();
        let limits = &snapshot.config.limits;
        let header_size = session.as_http1().map_or(0, |h1| h1.get_headers_raw_bytes().len());
        let body_size = facts::body_size(session.req_header());
        ctx.exchange.enter(Phase::Deciding, None);
        ctx.exchange.state().request_size = body_size.map(|body| body.saturating_add(header_size as u64));
        session.set_read_timeout(Some(limits.client_timeout));
        session.set_write_timeout(Some(limits.client_timeout));
        // A client that half-closes after its request is still waiting for the answer.
        session.set_abort_on_close(false);
        if session.req_header().version == Version::HTTP_10 {
            compat::serve_http_1_0(session);
        }

        crate::fault::point("request");
        let routed = match header_size > limits.header_size.get() {
            true => Err(Rejection::HeaderTooLarge.into()),
            false => self.route(&snapshot, session.req_header_mut(), ctx.exchange.link).await,
        };
        match routed {
            Ok(forwarding) => ctx.forwarding = Some(forwarding),
            Err(reply) => {
                let will_send_body = !session.req_header().headers.contains_key(header::EXPECT);
                let discard_body = will_send_body && body_size.is_some_and(|size| size <= MAX_DISCARDED_BODY);
                session.set_close_on_response_before_downstream_finish(!discard_body);
                ctx.exchange.enter(Phase::Responding, Some(limits.client_timeout));
                ctx.exchange.state().body_unread = body_size != Some(0);
                ctx.exchange.finishing.store(body_size == Some(0), Ordering::Relaxed);
                reply.send(session).await.map_err(Error::into_down)?;
            }
        }
        Ok(ctx.forwarding.is_none())
    }

    async fn upstream_peer(&self, session: &mut Session, ctx: &mut Context) -> Result<Box<HttpPeer>> {
        let (exchange, forwarding) = ctx.forwarding();
        if let Some(pause) = forwarding.retries.pause.take() {
            Box::pin(tokio::time::sleep(pause)).await;
        }
        let endpoint = forwarding.pool.pick().or_err(ErrorType::ConnectNoRoute, "no upstream's name resolves")?;
        let mut peer = Box::new(endpoint.peer.clone());
        forwarding.endpoint = Some(endpoint);
        if session.is_upgrade_req() {
            forwarding.latch = Some(Latch::fit(&mut peer));
        } else if facts::is_grpc(session.req_header()) {
            if peer.is_tls() {
                peer.options.set_http_version(2, 2);
            }
        } else if peer.options.alpn == ALPN::H2 && !expects_event_stream(session.req_header()) {
            // Streams share this socket, so the watchdog cannot close it on one of them.
            match session.is_body_empty() {
                true => peer.options.read_timeout = Some(forwarding.limits.upstream_read_timeout),
                // Pingora's timeout would also count the time that the upload takes.
                false => exchange.enter(Phase::Deciding, Some(forwarding.body_gap())),
            }
        }
        Ok(peer)
    }

    fn fail_to_connect(&self, _: &mut Session, _: &HttpPeer, ctx: &mut Context, mut error: Box<Error>) -> Box<Error> {
        let (_, Forwarding { pool, endpoint, retries, .. }) = ctx.forwarding();
        if let Some(endpoint) = endpoint {
            pool.report_failure(endpoint, &error);
        }
        error.set_retry(retries.after_failed_connect(&error, pool.has_healthy()));
        error
    }

    async fn connected_to_upstream(
        &self,
        session: &mut Session,
        _reused: bool,
        peer: &HttpPeer,
        socket: RawFd,
        _: Option<&Digest>,
        ctx: &mut Context,
    ) -> Result<()> {
        let (exchange, forwarding) = ctx.forwarding();
        if let Some(latch) = forwarding.latch.as_ref().filter(|_| session.is_body_empty()) {
            latch.hold();
        }
        if peer.options.alpn != ALPN::H2 {
            let socket = forwarding.latch.as_ref().and_then(|latch| latch.descriptor()).unwrap_or(socket);
            let limit =
                if session.is_body_empty() { forwarding.limits.upstream_read_timeout } else { forwarding.body_gap() };
            exchange.enter(Phase::AwaitingOrigin(socket), Some(limit));
        } else if !session.is_http2() {
            Box::pin(compat::bridge_to_h2_origin(session)).await?;
        }
        Ok(())
    }

    async fn upstream_request_filter(
        &self,
        _: &mut Session,
        request: &mut RequestHeader,
        ctx: &mut Context,
    ) -> Result<()> {
        let (exchange, forwarding) = ctx.forwarding();
        headers::prepare_for_origin(request, exchange.link, forwarding.arrival, forwarding.bot.as_ref())
    }

    async fn request_body_filter(
        &self,
        _: &mut Session,
        body: &mut Option<Bytes>,
        end: bool,
        ctx: &mut Context,
    ) -> Result<()> {
        let (exchange, forwarding) = ctx.forwarding();
        if body.is_some() {
            let awaits_answer = end && !forwarding.answered;
            exchange.extend(if awaits_answer {
                forwarding.limits.upstream_read_timeout
            } else {
                forwarding.body_gap()
            });
        }
        if let Some(latch) = &forwarding.latch {
            latch.release();
        }
        Ok(())
    }

    async fn response_filter(
        &self,
        session: &mut Session,
        response: &mut ResponseHeader,
        ctx: &mut Context,
    ) -> Result<()> {
        let (exchange, forwarding) = ctx.forwarding();
        let is_tunnel = response.status == StatusCode::SWITCHING_PROTOCOLS;
        let is_interim = response.status.is_informational() && !is_tunnel;
        // A 100 Continue comes before the body by design, and is no reason to close.
        session.set_close_on_response_before_downstream_finish(!is_interim);
        if is_interim {
            exchange.extend(forwarding.body_gap());
            return Ok(());
        }
        forwarding.answered = true;
        forwarding.live.metrics.upstream_answered(response.status.as_u16(), forwarding.started.elapsed());

        // A response of unknown length may be a stream, whose silences are its own business.
        let is_finite = response.headers.contains_key(header::CONTENT_LENGTH) && !is_tunnel;
        exchange.enter(Phase::Responding, is_finite.then(|| forwarding.body_gap()));
        exchange.state().body_unread = !session.is_body_done();
        if is_tunnel {
            session.set_read_timeout(None);
        } else if !is_finite && response.headers.get(header::CONTENT_TYPE).is_some_and(is_event_stream) {
            // Nothing else would show that the reader of a quiet stream has left.
            session.set_abort_on_close(true);
        }
        if *self.draining.borrow() || (!is_finite && session.req_header().version == Version::HTTP_10) {
            session.set_keepalive(None);
        }
        response.remove_header("keep-alive");
        headers::add_robots_tags(response, &forwarding.live.site, session.req_header().raw_path())
    }

    fn response_body_filter(
        &self,
        session: &mut Session,
        _: &mut Option<Bytes>,
        end: bool,
        ctx: &mut Context,
    ) -> Result<Option<Duration>> {
        let (exchange, forwarding) = ctx.forwarding();
        exchange.extend(forwarding.body_gap());
        if end && session.is_body_done() && !session.was_upgraded() && forwarding.latch.is_none() {
            exchange.finishing.store(true, Ordering::Relaxed);
        }
        Ok(None)
    }

    fn error_while_proxy(
        &self,
        _: &HttpPeer,
        session: &mut Session,
        mut error: Box<Error>,
        ctx: &mut Context,
        reused: bool,
    ) -> Box<Error> {
        let (exchange, forwarding) = ctx.forwarding();
        if exchange.state().phase == Phase::OriginTimedOut {
            error = Error::explain(ErrorType::ReadTimedout, "the origin was silent").into_up();
        }
        if !forwarding.answered {
            exchange.enter(Phase::Deciding, None);
        }
        let can_repeat =
            session.req_header().method.is_idempotent() && !session.retry_buffer_truncated() && !forwarding.answered;
        let was_lost = *error.esource() == ErrorSource::Upstream && Failure::of(&error) == Failure::Origin;
        let has_alternative = reused || forwarding.pool.endpoint_count() > 1;
        error.set_retry(can_repeat && was_lost && has_alternative && forwarding.retries.after_lost_connection(reused));
        error
    }

    async fn fail_to_proxy(&self, session: &mut Session, error: &Error, ctx: &mut Context) -> FailToProxy {
        let failure = Failure::of(error);
        if let Some(forwarding) = &ctx.forwarding {
            if matches!(failure, Failure::Origin | Failure::OriginTimeout) {
                forwarding.live.metrics.upstream_failed(failure == Failure::OriginTimeout);
                tracing::debug!("site {}: {:?}", forwarding.live.site.name, error.to_string());
            }
            ctx.exchange.enter(Phase::Responding, Some(forwarding.limits.client_timeout));
        }
        let mut error_code = 0;
        let unanswered = session.response_written().is_none_or(|written| written.status.is_informational())
            && !session.was_upgraded();
        if let Some(reply) = unanswered.then(|| failure.reply()).flatten() {
            error_code = reply.status.as_u16();
            ctx.exchange.state().body_unread = !session.is_body_done();
            session.set_keepalive(None);
            _ = reply.send(session).await;
        }
        FailToProxy { error_code, can_reuse_downstream: false }
    }
}

impl Forwarding {
    /// Between two pieces of a body, both ends may take their time.
    fn body_gap(&self) -> Duration {
        self.limits.upstream_read_timeout + self.limits.client_timeout
    }
}

fn expects_event_stream(request: &RequestHeader) -> bool {
    request.headers.get(header::ACCEPT).is_some_and(is_event_stream)
}

fn is_event_stream(media_type: &http::HeaderValue) -> bool {
    media_type.as_bytes().starts_with(b"text/event-stream")
}
