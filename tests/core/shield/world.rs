//! Streams of visits, a shield and an origin, moved on together in steps of simulated time.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use fastrand::Rng;
use robotgate::robots::{Robots, Target};
use robotgate::routes::{RouteId, Routes, Visit};
use robotgate::shield::{Answer, Arrival, Content, Shield, Ticket, Turn, Who};

use super::origin::{Origin, Server};

const STEP: f64 = 0.002;
/// A visit that takes longer has failed, unless it is a write.
const PATIENCE: f64 = 5.0;
const SECONDS_TO_SOLVE: f64 = 0.3;

#[derive(Clone, Copy)]
pub struct Url {
    /// Each `#` is a number, and each `@` one of a few words.
    pub template: &'static str,
    pub seconds: f64,
    /// Of the logarithm of its time.
    pub deviation: f64,
    pub content: Content,
    /// Or else it only waits, or a web server answers it.
    pub is_work: bool,
    pub is_write: bool,
    pub exists: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    /// A browser that has not been here. It solves the challenge.
    Newcomer,
    /// A browser that loaded a stylesheet some time ago.
    Regular,
    /// It says that it is a browser, and solves nothing.
    Disguised,
    Program,
    Is(Who),
}

#[derive(Clone, Copy)]
pub enum Pace {
    /// At random, whatever becomes of the others.
    PerSecond(f64),
    /// So many at a time, each as soon as one has ended.
    AtOnce(usize),
}

#[derive(Clone, Copy)]
pub struct Stream {
    pub url: Url,
    pub sender: Sender,
    pub pace: Pace,
    pub from: f64,
    pub hangs_up_after: f64,
    pub upload_seconds: f64,
}

pub struct World {
    pub server: Server,
    pub robots: &'static str,
    pub streams: Vec<Stream>,
    /// Visits that begin in this span are counted.
    pub counted: std::ops::Range<f64>,
    /// From this time on, every request also waits so many times its cost for something outside the origin.
    pub slowdown: Option<(f64, f64)>,
    pub is_shielded: bool,
    pub seed: u64,
}

#[derive(Clone, Default)]
pub struct Experience {
    /// Of each visit. Infinite if it failed.
    seconds: Vec<f64>,
    interrupted: usize,
}

struct Trip {
    stream: usize,
    target: String,
    who: Who,
    began: f64,
    was_interrupted: bool,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    /// It asks, or asks again, at this time.
    Due(f64),
    Waiting(Ticket),
    Uploading(Ticket, f64),
    AtOrigin(Ticket),
    Ended,
}

struct Run<'a> {
    world: &'a World,
    rng: Rng,
    epoch: Instant,
    time: f64,
    robots: Robots,
    routes: Routes,
    shield: Shield,
    origin: Origin,
    trips: Vec<Trip>,
    /// The trips that a clock has to look at.
    timed: Vec<usize>,
    waiting: HashMap<Ticket, usize>,
    under_way: Vec<usize>,
    regulars: u64,
    experiences: Vec<Experience>,
}

impl World {
    /// What each stream's visits met with.
    pub fn run(&self) -> Vec<Experience> {
        let epoch = Instant::now();
        let mut run = Run {
            world: self,
            rng: Rng::with_seed(self.seed),
            epoch,
            time: 0.0,
            robots: Robots::parse(self.robots),
            routes: Routes::default(),
            shield: Shield::new(epoch),
            origin: Origin::new(self.server),
            trips: Vec::new(),
            timed: Vec::new(),
            waiting: HashMap::new(),
            under_way: vec![0; self.streams.len()],
            regulars: 0,
            experiences: vec![Experience::default(); self.streams.len()],
        };
        run.shield.configure(None, !self.is_shielded, epoch);
        run.meet_regulars();
        let slowest = self.streams.iter().map(|stream| stream.url.seconds).fold(0.0, f64::max);
        while run.time < self.counted.end + PATIENCE + slowest {
            run.step();
        }
        for id in 0..run.trips.len() {
            run.end(id, false);
        }
        run.experiences
    }
}

impl Run<'_> {
    fn now(&self) -> Instant {
        self.epoch + Duration::from_secs_f64(self.time)
    }

    fn meet_regulars(&mut self) {
        for key in 1..=5000 {
            let arrival = Arrival {
                route: RouteId(0),
                is_closed: false,
                is_write: false,
                is_page: false,
                who: Who::Browser(key),
            };
            let ticket = self.shield.arrive(arrival, self.epoch);
            self.shield.leave(ticket, Answer::Given { route: RouteId(0), content: Content::StyleOrScript }, self.epoch);
        }
    }

    fn step(&mut self) {
        self.time += STEP;
        for id in self.origin.run(STEP) {
            self.answer(id);
        }
        for (index, stream) in self.world.streams.iter().enumerate() {
            let count = match stream.pace {
                _ if self.time < stream.from => 0,
                Pace::PerSecond(rate) => (rate * STEP + self.rng.f64()) as usize,
                Pace::AtOnce(count) => count - self.under_way[index],
            };
            (0..count).for_each(|_| self.begin(index));
        }
        for id in std::mem::take(&mut self.timed) {
            self.attend_to(id);
        }
        self.shield.tick(self.now());
        for ticket in Vec::from_iter(self.shield.take_called()) {
            self.call(ticket);
        }
    }

    fn call(&mut self, ticket: Ticket) {
        if let Some(id) = self.waiting.remove(&ticket) {
            self.take_turn(id, ticket);
        }
    }

    fn begin(&mut self, stream: usize) {
        const WORDS: [&str; 16] = [
            "log", "diff", "blame", "tree", "tags", "graph", "stats", "patch", "files", "pulls", "forks", "stars",
            "wiki", "feed", "refs", "notes",
        ];
        let Stream { url, sender, .. } = self.world.streams[stream];
        let target = String::from_iter(url.template.chars().map(|letter| match letter {
            '#' => self.rng.u32(..).to_string(),
            '@' => WORDS[self.rng.usize(..WORDS.len())].into(),
            letter => letter.into(),
        }));
        let who = match sender {
            Sender::Regular => {
                self.regulars += 1;
                Who::Browser(self.regulars)
            }
            Sender::Newcomer | Sender::Disguised => Who::Browser(self.rng.u64(1 << 32..)),
            Sender::Program => Who::Stranger,
            Sender::Is(who) => who,
        };
        self.under_way[stream] += 1;
        self.timed.push(self.trips.len());
        self.trips.push(Trip {
            stream,
            target,
            who,
            began: self.time,
            was_interrupted: false,
            stage: Stage::Due(self.time),
        });
    }

    fn attend_to(&mut self, id: usize) {
        let (trip, now) = (&self.trips[id], self.now());
        let has_hung_up = self.time - trip.began > self.world.streams[trip.stream].hangs_up_after;
        match trip.stage {
            Stage::Due(time) if time <= self.time => self.ask(id),
            Stage::Uploading(ticket, until) if until <= self.time => {
                self.shield.set_waiting_on_client(ticket, false, now);
                self.send(id, ticket);
            }
            Stage::Waiting(ticket) if has_hung_up => {
                self.waiting.remove(&ticket);
                self.shield.leave(ticket, Answer::Unknown, now);
                self.end(id, false);
            }
            Stage::Due(_) | Stage::Uploading(..) | Stage::Waiting(_) => self.timed.push(id),
            Stage::AtOrigin(_) | Stage::Ended => {}
        }
    }

    fn route(&mut self, id: usize, learns: bool) -> (RouteId, bool) {
        let trip = &self.trips[id];
        let target = trip.target.as_bytes();
        let rule = self.robots.global().and_then(|group| group.decide(&Target::new(target)));
        let visit = Visit { target, rule, is_write: self.world.streams[trip.stream].url.is_write };
        (if learns { self.routes.learn(visit) } else { self.routes.find(visit) }, rule.is_some_and(|rule| !rule.allows))
    }

    fn ask(&mut self, id: usize) {
        let (route, is_closed) = self.route(id, false);
        let Stream { url, sender, hangs_up_after, .. } = self.world.streams[self.trips[id].stream];
        let is_browser = matches!(sender, Sender::Newcomer | Sender::Regular | Sender::Disguised);
        let is_page = is_browser && url.content == Content::Page && !url.is_write;
        let arrival = Arrival { route, is_closed, is_write: url.is_write, is_page, who: self.trips[id].who };
        let ticket = self.shield.arrive(arrival, self.now());
        self.take_turn(id, ticket);
        if hangs_up_after.is_finite() {
            self.timed.push(id);
        }
    }

    fn take_turn(&mut self, id: usize, ticket: Ticket) {
        let (stream, now) = (self.world.streams[self.trips[id].stream], self.now());
        match self.shield.turn(ticket) {
            Turn::Wait => {
                self.trips[id].stage = Stage::Waiting(ticket);
                self.waiting.insert(ticket, id);
            }
            Turn::Go if stream.upload_seconds > 0.0 => {
                self.shield.set_waiting_on_client(ticket, true, now);
                self.trips[id].stage = Stage::Uploading(ticket, self.time + stream.upload_seconds);
                self.timed.push(id);
            }
            Turn::Go => self.send(id, ticket),
            Turn::Shed { is_known } => {
                self.shield.leave(ticket, Answer::Unknown, now);
                let trip = &mut self.trips[id];
                trip.was_interrupted = true;
                if stream.sender != Sender::Newcomer || is_known || stream.url.content != Content::Page {
                    return self.end(id, false);
                }
                (trip.who, trip.stage) =
                    (Who::PassHolder(self.rng.u64(1 << 32..)), Stage::Due(self.time + SECONDS_TO_SOLVE));
                self.timed.push(id);
            }
        }
    }

    fn send(&mut self, id: usize, ticket: Ticket) {
        let url = self.world.streams[self.trips[id].stream].url;
        let normal = (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0;
        let seconds = url.seconds * (url.deviation * (normal - url.deviation / 2.0)).exp();
        let (seconds, is_work) = match self.world.slowdown {
            Some((from, factor)) if self.time >= from => (seconds * factor, false),
            _ => (seconds, url.is_work),
        };
        self.trips[id].stage = Stage::AtOrigin(ticket);
        if !self.origin.take(id, seconds, is_work) {
            self.shield.leave(ticket, Answer::Failed, self.now());
            self.end(id, false);
        }
    }

    fn answer(&mut self, id: usize) {
        let Stage::AtOrigin(ticket) = self.trips[id].stage else { panic!("the origin answered what it was not sent") };
        let url = self.world.streams[self.trips[id].stream].url;
        let (route, _) = self.route(id, url.exists);
        self.shield.leave(ticket, Answer::Given { route, content: url.content }, self.now());
        self.end(id, true);
    }

    fn end(&mut self, id: usize, was_served: bool) {
        let trip = &mut self.trips[id];
        if let Stage::Ended = std::mem::replace(&mut trip.stage, Stage::Ended) {
            return;
        }
        self.under_way[trip.stream] -= 1;
        if self.world.counted.contains(&trip.began) {
            let stream = self.world.streams[trip.stream];
            let seconds = self.time - trip.began - stream.upload_seconds;
            let is_in_time = stream.url.is_write || seconds <= PATIENCE + stream.url.seconds;
            let experience = &mut self.experiences[trip.stream];
            experience.seconds.push(if was_served && is_in_time { seconds } else { f64::INFINITY });
            experience.interrupted += usize::from(trip.was_interrupted);
        }
    }
}

impl Experience {
    pub fn served_count(&self) -> usize {
        self.seconds.iter().filter(|seconds| seconds.is_finite()).count()
    }

    pub fn served(&self) -> f64 {
        self.served_count() as f64 / self.seconds.len() as f64
    }

    pub fn interrupted(&self) -> f64 {
        self.interrupted as f64 / self.seconds.len() as f64
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut seconds = self.seconds.clone();
        seconds.sort_by(f64::total_cmp);
        seconds[seconds.len() * percent / 100]
    }
}

impl fmt::Debug for Experience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (served, interrupted) = (self.served() * 100.0, self.interrupted() * 100.0);
        write!(f, "{served:.0}% served, {interrupted:.0}% interrupted, p95 {:.0} ms", self.percentile(95) * 1000.0)
    }
}
