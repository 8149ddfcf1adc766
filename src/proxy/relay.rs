//! Carries the request's body to the origin and the answer to the client, both at once.

use std::pin::pin;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, StatusCode, header};

use super::client::{Client, ClientEvent};
use super::facts;
use super::failure::{Failure, Rejection};
use super::origin::{Origin, Part};
use super::place::Place;
use super::response_header::{self, ForClient};
use super::timer::Timer;
use super::upload::Upload;
use super::worker::Worker;
use crate::config::Limits;
use crate::robots::MAX_SIZE;
use crate::sources::Response;
use crate::telemetry::Record;

/// A client that has closed its side has most likely left, so only a prompt origin's answer is waited for.
const AFTER_CLOSE: Duration = Duration::from_secs(1);

pub struct Relay<'a, 'p, 'w> {
    worker: &'a Worker,
    place: &'a mut Place<'p>,
    client: &'a mut Client<'w>,
    origin: &'a mut Origin,
    upload: &'a mut Upload,
    record: &'a mut Record,
    began: Instant,
    answer: Answer,
    /// What a search engine is being given as robots.txt.
    shown: Option<Box<Response>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Awaited,
    Finite,
    /// Of unknown length, so its silences are its own business.
    Open,
    EventStream,
}

pub enum Ending {
    Complete,
    Tunnel,
}

enum Event {
    Origin(pingora::Result<Option<Part>>),
    Client(Result<ClientEvent, Failure>),
}

impl<'a, 'p, 'w> Relay<'a, 'p, 'w> {
    pub fn new(
        worker: &'a Worker,
        place: &'a mut Place<'p>,
        client: &'a mut Client<'w>,
        origin: &'a mut Origin,
        upload: &'a mut Upload,
        record: &'a mut Record,
        began: Instant,
    ) -> Self {
        Self { worker, place, client, origin, upload, record, began, answer: Answer::Awaited, shown: None }
    }

    pub async fn run(mut self, limits: &Limits, timer: &mut Timer) -> Result<Ending, Failure> {
        let relayed = self.relay(limits, timer).await;
        let is_at_work = self.answer == Answer::Awaited && self.upload.is_complete;
        if matches!(relayed, Err(Failure::ClientLeft)) && is_at_work && self.place.is_held() {
            timer.within(Some(limits.upstream_read_timeout), Box::pin(self.await_unwanted_answer())).await;
        }
        relayed
    }

    /// Most applications finish a request whose client has left, so it keeps its place until then.
    async fn await_unwanted_answer(&mut self) {
        self.place.set_waiting_on_client(false);
        while let Ok(part) = self.origin.next(true).await {
            if part.is_some() && !self.origin.header().status.is_informational() {
                let (request, took) = (self.client.request(), self.began.elapsed());
                return self.place.note_answer(request, self.origin.header(), took, self.record);
            }
        }
    }

    async fn relay(&mut self, limits: &Limits, timer: &mut Timer) -> Result<Ending, Failure> {
        if !self.upload.is_empty {
            Box::pin(self.start_upload()).await?;
        }
        loop {
            let reads_body = !self.upload.is_complete && self.origin.takes_body();
            let reads_answer = !self.client.is_backed_up();
            // An origin sets to work on a read at once, whatever body is said to follow.
            let awaits_body = !self.upload.is_complete && !self.client.request().method.is_safe();
            self.place.set_waiting_on_client(awaits_body || !reads_answer);
            let (limit, overdue) = self.patience(limits, reads_body);
            // The origin comes first, so that all that it has ready goes to the client in one write.
            let next = async {
                tokio::select! {
                    biased;
                    event = self.origin.next(reads_answer) => Event::Origin(event),
                    event = self.client.next(reads_body) => Event::Client(event),
                }
            };
            match timer.within(limit, next).await.ok_or(overdue)? {
                Event::Client(event) => {
                    if let ClientEvent::Body { data, ends } = event? {
                        self.upload.add(&data, ends);
                        Box::pin(self.origin.write_body(data, ends)).await.map_err(Failure::of_origin)?;
                    }
                }
                Event::Origin(event) => {
                    if let Some(part) = event.map_err(Failure::of_origin)?
                        && let Some(ending) = self.pass_on(part).await?
                    {
                        return Ok(ending);
                    }
                }
            }
        }
    }

    /// Sends what has already come of the body, as on a second try.
    async fn start_upload(&mut self) -> Result<(), Failure> {
        let so_far = self.upload.so_far();
        if !so_far.is_empty() || self.upload.is_complete {
            return self.origin.write_body(so_far, self.upload.is_complete).await.map_err(Failure::of_origin);
        }
        if self.origin.is_http2() && self.client.expects_continue() {
            return self.client.write_continue().await;
        }
        Ok(())
    }

    /// How long the next step may take, and whose fault it is if it takes longer.
    fn patience(&self, limits: &Limits, reads_body: bool) -> (Option<Duration>, Failure) {
        let has_closed = self.client.has_closed;
        match self.answer {
            _ if self.client.is_sending() => (Some(limits.client_timeout), Failure::ClientLeft),
            Answer::Awaited | Answer::EventStream if has_closed => (Some(AFTER_CLOSE), Failure::ClientLeft),
            _ if has_closed => (Some(limits.client_timeout), Failure::ClientLeft),
            Answer::Finite => (Some(limits.upstream_read_timeout + limits.client_timeout), Failure::Timeout),
            Answer::Open | Answer::EventStream => (None, Failure::Timeout),
            // Either side of a streaming call may rightly be silent, and gRPC has deadlines of its own.
            Answer::Awaited if self.origin.is_http2() && facts::is_grpc(self.client.request()) => {
                (None, Failure::Timeout)
            }
            Answer::Awaited if reads_body => (Some(limits.client_timeout), Rejection::ClientTimeout.into()),
            Answer::Awaited => (Some(limits.upstream_read_timeout), Failure::Timeout),
        }
    }

    async fn pass_on(&mut self, part: Part) -> Result<Option<Ending>, Failure> {
        let (ends, trailers) = match part {
            Part::Header { .. } if self.origin.header().status == StatusCode::SWITCHING_PROTOCOLS => {
                return Box::pin(self.pass_upgrade()).await.map(Some);
            }
            Part::Header { ends } => (self.pass_header(ends).await?, None),
            Part::Body { data, ends } => (self.pass_body(data, ends).await?, None),
            Part::Trailers(trailers) => (true, trailers),
        };
        if !ends {
            return Ok(None);
        }
        self.finish(trailers.map(|trailers| *trailers)).await.map(Some)
    }

    /// Returns whether that ends the answer.
    async fn pass_header(&mut self, ends: bool) -> Result<bool, Failure> {
        response_header::check(self.origin.header())?;
        let is_final = !self.origin.header().status.is_informational();
        if is_final {
            self.begin_answer();
        }
        let header = ForClient {
            response: self.origin.header(),
            site: &self.place.forwarding.live.site,
            keeps_trailers: self.origin.is_http2() && self.client.wire.is_none(),
        };
        self.client.pass_header(&header, ends).await.map(|()| is_final && ends)
    }

    fn begin_answer(&mut self) {
        self.note_answer();
        let response = self.origin.header();
        self.answer = if response.headers.contains_key(header::CONTENT_LENGTH) {
            Answer::Finite
        } else if response_header::is_event_stream(response) {
            self.place.give_up();
            Answer::EventStream
        } else {
            Answer::Open
        };
        if self.place.forwarding.shows_rules {
            let (status, headers) = (response.status, response.headers.clone());
            self.shown = Some(Box::new(Response { status, headers, body: Vec::new(), path: "/robots.txt".into() }));
        }
        if self.worker.is_draining() {
            self.client.close_after();
        }
    }

    /// Returns whether that ends the answer.
    async fn pass_body(&mut self, data: Bytes, ends: bool) -> Result<bool, Failure> {
        if let Some(shown) = &mut self.shown
            && shown.body.len() <= MAX_SIZE
        {
            shown.body.extend_from_slice(&data);
        }
        if !data.is_empty() {
            self.record.bytes += data.len() as u64;
            // In HTTP/2 it is the write that waits for a slow reader.
            let mut writing = pin!(self.client.write_body(data, ends));
            if let Some(written) = writing.as_mut().now_or_never() {
                return written.map(|()| ends);
            }
            self.place.set_waiting_on_client(true);
            writing.await?;
        }
        Ok(ends)
    }

    async fn pass_upgrade(&mut self) -> Result<Ending, Failure> {
        let (request, was_offered) = (self.client.request(), self.origin.was_upgraded());
        let response = response_header::for_tunnel(self.origin.header(), request, was_offered)?;
        self.note_answer();
        self.place.give_up();
        self.client.write_header(response, false).await.map(|()| Ending::Tunnel)
    }

    async fn finish(&mut self, trailers: Option<HeaderMap>) -> Result<Ending, Failure> {
        if let Some((shown, asked)) = self.shown.take().zip(self.record.asked.as_ref()) {
            Box::pin(self.worker.app().note_shown(&self.place.forwarding.live, &asked.host, *shown)).await;
        }
        self.client.finish(trailers).await.map(|()| Ending::Complete)
    }

    fn note_answer(&mut self) {
        let response = self.origin.header();
        let (status, took) = (response.status.as_u16(), self.began.elapsed());
        self.record.status = status;
        self.record.upstream.get_or_insert_default().answer = Some((status, took));
        self.place.note_answer(self.client.request(), response, took, self.record);
    }
}
