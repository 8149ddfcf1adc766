//! A request's life: decide, wait for a place, connect, send, relay, record.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use futures_util::FutureExt;

use super::client::Client;
use super::decide::{Decision, Forwarding, decide};
use super::facts::{self, Peer};
use super::failure::{Failure, Rejection};
use super::origin::{self, ConnectError, Connection, Origin};
use super::place::Place;
use super::relay::{Ending, Relay};
use super::reply::Reply;
use super::request_header::{ForOrigin, Hop};
use super::timer::Timer;
use super::tunnel;
use super::upload::Upload;
use super::worker::Worker;
use crate::clock;
use crate::config::Limits;
use crate::sources::{Endpoint, LiveSite, Pool};
use crate::telemetry::{Record, Warning};

/// With no upstream left to try, these pauses ride out an origin's restart.
const PAUSES_MS: [u64; 5] = [20, 50, 100, 200, 400];
const MAX_CONNECTS: usize = 16;

/// One request, whose header has been read.
struct Exchange<'a, 'w> {
    worker: &'a Worker,
    peer: Peer,
    client: &'a mut Client<'w>,
    limits: &'a Limits,
    timer: &'a mut Timer,
    /// When it arrived, or else when the shield let it go.
    let_through: Instant,
    record: Record,
    site: Option<Arc<LiveSite>>,
}

struct Connected {
    endpoint: Arc<Endpoint>,
    connection: Connection,
    was_pooled: bool,
}

/// The end of the answer may still be queued when this returns.
pub async fn serve(worker: &Worker, peer: Peer, client: &mut Client<'_>, limits: &Limits, timer: &mut Timer) {
    let (began, record) = (Instant::now(), Record::new(clock::wall(), peer.address));
    let mut exchange = Exchange { worker, peer, client, limits, timer, let_through: began, record, site: None };
    let answered = AssertUnwindSafe(exchange.answer()).catch_unwind().await;
    if let Err(failure) = answered.unwrap_or(Err(Rejection::Panic.into())) {
        Box::pin(exchange.fail(failure)).await;
    }
    exchange.record.duration = began.elapsed();
    worker.app().record(exchange.site.as_deref(), &exchange.record);
}

impl Exchange<'_, '_> {
    async fn answer(&mut self) -> Result<(), Failure> {
        let header = self.client.session.req_header_mut();
        let forwarding = match decide(self.worker, self.peer, header, &mut self.record, &mut self.site).await? {
            Decision::Answer(reply) => return self.reply(reply).await,
            Decision::Forward(forwarding) => forwarding,
        };
        let mut place = Place::ask_for(&forwarding);
        if !place.is_given_at_once() {
            if let Some(reply) = Box::pin(place.wait(self.worker.app(), self.client, &mut self.record)).await? {
                return self.reply(reply).await;
            }
            self.let_through = Instant::now();
        }
        let forwarded = self.forward(&forwarding, &mut place).await;
        if forwarded.as_ref().is_err_and(|failure| failure.origin_fault().is_some()) {
            place.note_fault();
        }
        forwarded
    }

    async fn forward(&mut self, forwarding: &Forwarding, place: &mut Place<'_>) -> Result<(), Failure> {
        let pool = forwarding.live.pool.as_deref().ok_or(Rejection::UnknownHost)?;
        let mut upload = Upload::new(self.client.session.is_body_empty());
        let mut lost_by = None;
        loop {
            let Connected { endpoint, connection, was_pooled } = self.connect(pool, lost_by.as_ref()).await?;
            let relayed = self.send_and_relay(forwarding, place, &endpoint, connection, &mut upload).await;
            let Err(Failure::ConnectionLost { is_unprocessed, .. }) = &relayed else { return relayed };

            // A pooled connection may simply have been closed. A new one may have been killed by this
            // very request, which must not take down every origin in turn.
            let is_safe = *is_unprocessed || self.client.request().method.is_idempotent();
            let has_a_chance = *is_unprocessed || was_pooled || pool.endpoint_count() > 1;
            let is_second_try = lost_by.is_some();
            if is_second_try || self.client.is_answered || !is_safe || !has_a_chance || !upload.can_be_replayed() {
                return relayed;
            }
            lost_by = Some(endpoint);
        }
    }

    /// Nothing has been sent, so any method may try another address. A second try avoids the one that it was
    /// `lost_by`, since a dying origin goes on accepting for a moment.
    async fn connect(&mut self, pool: &Pool, lost_by: Option<&Arc<Endpoint>>) -> Result<Connected, Failure> {
        let upstream = self.record.upstream.get_or_insert_default();
        let (mut pauses, mut connects) = (PAUSES_MS.iter(), 0);
        loop {
            let endpoint =
                pool.pick(lost_by).ok_or_else(|| Failure::Unreachable(anyhow!("no upstream's name resolves")))?;
            upstream.address = Some(endpoint.label.clone());
            let is_http2 =
                endpoint.speaks_only_http2() || (endpoint.tls.is_some() && facts::is_grpc(self.client.request()));
            if lost_by.is_none()
                && let Some(connection) = self.worker.origins.take(&endpoint, is_http2, Instant::now())
            {
                return Ok(Connected { endpoint, connection, was_pooled: true });
            }
            let error = match Box::pin(open(self.worker, &endpoint, is_http2)).await {
                Ok(connection) => return Ok(Connected { endpoint, connection, was_pooled: false }),
                Err(ConnectError::NoSocket) => {
                    Warning::ConnectionLimit.raise(None);
                    return Err(Rejection::TooManyConnections.into());
                }
                Err(error) => error,
            };
            pool.report_failure(&endpoint, &error);
            connects += 1;
            match (error, pauses.as_slice()) {
                _ if pool.has_healthy() && connects < MAX_CONNECTS => {}
                (ConnectError::Absent(_), [pause, ..]) => {
                    Box::pin(tokio::time::sleep(Duration::from_millis(*pause))).await;
                    pauses.next();
                }
                (ConnectError::Timeout, _) => return Err(Failure::Timeout),
                (error, _) => return Err(Failure::Unreachable(error.into())),
            }
        }
    }

    async fn send_and_relay(
        &mut self,
        forwarding: &Forwarding,
        place: &mut Place<'_>,
        endpoint: &Arc<Endpoint>,
        connection: Connection,
        upload: &mut Upload,
    ) -> Result<(), Failure> {
        let hop = Hop {
            is_http2: matches!(connection, Connection::Http2(_)),
            is_tls: endpoint.tls.is_some(),
            has_body: !upload.is_empty,
        };
        let (sent, sender) = (self.client.request(), forwarding.sender);
        let header = ForOrigin { sent, hop, peer: self.peer, sender, record: &self.record };
        let framing = header.framing().map_err(|_| Rejection::BadRequest)?;
        let asked = Origin::ask(connection, framing, |fields| header.add_fields(fields), hop.has_body).await;
        let mut origin = asked.map_err(Failure::of_origin)?;
        if let Some(wire) = origin.wire() {
            self.worker.outbox.offer(wire).await;
        }

        let (client, record) = (&mut *self.client, &mut self.record);
        let relay = Relay::new(self.worker, place, client, &mut origin, upload, record, self.let_through);
        match relay.run(self.limits, self.timer).await? {
            Ending::Tunnel => Box::pin(tunnel::copy(self.client, origin, self.limits, &mut self.record)).await,
            Ending::Complete if upload.is_complete => {
                if let Some(connection) = origin.into_reusable().await {
                    self.worker.origins.keep(endpoint, connection, Instant::now());
                }
            }
            Ending::Complete => {}
        }
        Ok(())
    }

    async fn reply(&mut self, reply: Reply) -> Result<(), Failure> {
        if self.worker.is_draining() {
            self.client.close_after();
        }
        reply.note_in(&mut self.record);
        self.client.write_reply(reply).await
    }

    async fn fail(&mut self, failure: Failure) {
        if let Some(upstream) = &mut self.record.upstream
            && upstream.answer.is_none()
        {
            upstream.fault = failure.origin_fault();
        }
        if let Some(live) = &self.site
            && failure.origin_fault().is_some()
        {
            tracing::debug!("site {}: {:?}", live.site.name, failure.to_string());
        }
        // A request that was turned away at the door has left its connection in order.
        if !matches!(failure, Failure::Rejected(Rejection::UnknownHost | Rejection::BadHost | Rejection::BadTarget)) {
            self.client.close_after();
        }
        let (header, host) = (self.client.request(), self.record.asked.as_ref().map_or("", |asked| &asked.host));
        let request = facts::anonymous_request(header, host);
        match Reply::failure(&failure, self.site.as_deref().map(|live| (&request, live)), &self.record) {
            Some(reply) if !self.client.is_answered => _ = self.reply(reply).await,
            _ => self.client.abort(),
        }
    }
}

async fn open(worker: &Worker, endpoint: &Arc<Endpoint>, is_http2: bool) -> Result<Connection, ConnectError> {
    let sockets = &worker.edge.origin_sockets;
    if sockets.are_spent() {
        worker.origins.close_idle();
    }
    let connection = origin::connect(endpoint, is_http2, Some(sockets.take().await?)).await?;
    if let Some(shared) = connection.share() {
        worker.origins.keep(endpoint, shared, Instant::now());
    }
    Ok(connection)
}
