//! Who gets the next place, who is turned away and when, under a fixed limit.

use std::time::{Duration, Instant};

use robotgate::routes::RouteId;
use robotgate::shield::{Answer, Arrival, Content, MAX_WAITING, Shield, TICK, Ticket, Turn, Who};

const ROUTE: RouteId = RouteId(10);
const READ: Arrival = Arrival { route: ROUTE, is_closed: false, is_write: false, is_page: false, who: Who::Stranger };
const PAGE: Arrival = Arrival { is_page: true, ..READ };

struct Door {
    shield: Shield,
    now: Instant,
}

impl Door {
    fn with_places(places: usize) -> Self {
        let now = Instant::now();
        let mut shield = Shield::new(now);
        shield.configure(Some(places), false, now);
        Self { shield, now }
    }

    fn arrive(&mut self, arrival: Arrival) -> Ticket {
        self.now += Duration::from_micros(1);
        self.shield.arrive(arrival, self.now)
    }

    fn load_stylesheet(&mut self, key: u64) {
        let ticket = self.arrive(Arrival { route: RouteId(0), who: Who::Browser(key), ..READ });
        self.shield.leave(ticket, Answer::Given { route: RouteId(0), content: Content::StyleOrScript }, self.now);
    }

    fn pass(&mut self, millis: u64) {
        let end = self.now + Duration::from_millis(millis);
        while self.now < end {
            self.now += TICK;
            self.shield.tick(self.now);
        }
    }

    /// Ends `working`, and then each request that gets its place.
    fn order_after(&mut self, working: Ticket) -> Vec<Ticket> {
        let mut order = vec![working];
        loop {
            self.shield.leave(order[order.len() - 1], Answer::Unknown, self.now);
            let Some(next) = self.shield.take_called().next() else { return order.split_off(1) };
            order.push(next);
        }
    }
}

#[test]
fn evidence_decides_the_order_within_a_route() {
    let mut door = Door::with_places(1);
    door.load_stylesheet(1);
    door.load_stylesheet(2);
    door.pass(60_000);
    door.load_stylesheet(3);
    for _ in 0..99 {
        let ticket = door.arrive(Arrival { who: Who::Browser(2), ..READ });
        door.shield.leave(ticket, Answer::Unknown, door.now);
    }
    let best_first = [
        Who::NeverTurnedAway,
        Who::Browser(1),
        Who::PassHolder(9),
        Who::Browser(3),
        Who::Browser(2),
        Who::Browser(4),
        Who::Impersonator,
    ];
    let working = door.arrive(READ);
    let mut tickets = Vec::from_iter(best_first.iter().rev().map(|&who| door.arrive(Arrival { who, ..READ })));
    tickets.reverse();
    assert_eq!(door.order_after(working), tickets);
}

#[test]
fn search_engines_in_doubt_share_one_rank_and_are_never_challenged() {
    let mut door = Door::with_places(1);
    let working = door.arrive(READ);
    let stranger = door.arrive(READ);
    let [first, second] = [(); 2].map(|()| door.arrive(Arrival { who: Who::SearchEngineInDoubt, ..PAGE }));
    let guest = door.arrive(Arrival { who: Who::Guest, ..PAGE });
    assert_eq!(door.order_after(working), [first, guest, second, stranger]);

    door.arrive(READ);
    let engine = door.arrive(Arrival { who: Who::SearchEngineInDoubt, ..PAGE });
    door.pass(4100);
    assert_eq!(door.shield.turn(engine), Turn::Shed { is_known: true });
}

#[test]
fn an_open_route_wins_a_tie_and_a_closed_one_does_not_starve() {
    let closed = Arrival { route: RouteId(11), is_closed: true, is_write: true, ..READ };
    let mut door = Door::with_places(1);
    let mut working = door.arrive(READ);
    let (closed, open) = (door.arrive(closed), door.arrive(READ));
    let mut order = Vec::new();
    while !order.contains(&closed) {
        door.arrive(READ);
        door.pass(100);
        door.shield.leave(working, Answer::Unknown, door.now);
        working = door.shield.take_called().next().unwrap();
        order.push(working);
    }
    assert!(order[0] == open && order.len() < 15, "{order:?}");
}

#[test]
fn known_visitors_in_a_standing_queue_go_before_a_stranger_on_another_route() {
    let mut door = Door::with_places(1);
    let working = door.arrive(READ);
    let known = [1, 2].map(|pass| door.arrive(Arrival { who: Who::PassHolder(pass), ..READ }));
    door.pass(3000);
    let stranger = door.arrive(Arrival { route: RouteId(11), ..READ });
    door.pass(100);
    assert_eq!(door.order_after(working), [known[1], known[0], stranger]);
}

#[test]
fn each_kind_waits_its_own_time() {
    let mut door = Door::with_places(1);
    door.arrive(READ);
    let known = Arrival { who: Who::PassHolder(1), ..PAGE };
    let (write, engine) = (Arrival { is_write: true, ..READ }, Arrival { who: Who::NeverTurnedAway, ..READ });
    let tickets = [PAGE, READ, known, engine, write].map(|arrival| door.arrive(arrival));
    let (wait, stranger, busy) = (Turn::Wait, Turn::Shed { is_known: false }, Turn::Shed { is_known: true });
    for (millis, turns) in [
        (1900, [wait; 5]),
        (200, [stranger, wait, wait, wait, wait]),
        (2000, [stranger, stranger, busy, Turn::Go, wait]),
        (25_800, [stranger, stranger, busy, Turn::Go, wait]),
        (200, [stranger, stranger, busy, Turn::Go, stranger]),
    ] {
        door.pass(millis);
        assert_eq!(tickets.map(|ticket| door.shield.turn(ticket)), turns);
    }
}

#[test]
fn a_slow_client_gives_its_place_up_and_a_prompt_one_does_not() {
    let mut door = Door::with_places(1);
    let (uploading, next) = (door.arrive(READ), door.arrive(READ));
    door.shield.set_waiting_on_client(uploading, true, door.now);
    door.pass(60);
    assert_eq!(door.shield.turn(next), Turn::Wait);
    door.pass(60);
    assert_eq!(door.shield.turn(next), Turn::Go);
    door.shield.set_waiting_on_client(uploading, false, door.now);
    assert_eq!(door.shield.report().working, 2);
}

#[test]
fn a_full_queue_turns_the_least_away_at_once() {
    let mut door = Door::with_places(1);
    let tickets = Vec::from_iter((0..=MAX_WAITING).map(|_| door.arrive(READ)));
    let one_more = door.arrive(READ);
    assert_eq!(door.shield.turn(one_more), Turn::Shed { is_known: false });
    let [known, other_route] =
        [Arrival { who: Who::PassHolder(1), ..READ }, Arrival { route: RouteId(11), ..READ }].map(|it| door.arrive(it));
    assert_eq!([known, other_route].map(|ticket| door.shield.turn(ticket)), [Turn::Wait; 2]);
    assert_eq!(door.shield.turn(tickets[MAX_WAITING]), Turn::Shed { is_known: false });
    assert_eq!(door.shield.waiting(), MAX_WAITING);
}

#[test]
fn the_memory_of_visitors_levels_off_and_keeps_those_who_return() {
    let mut door = Door::with_places(1);
    for key in 1..=1_000_000 {
        door.load_stylesheet(if key % 50_000 == 1 { 1 } else { key });
    }
    assert!(door.shield.report().known_visitors <= 200_000);
    door.arrive(READ);
    let [regular, forgotten] = [1, 2].map(|key| door.arrive(Arrival { who: Who::Browser(key), ..READ }));
    door.pass(4100);
    let turns = [regular, forgotten].map(|ticket| door.shield.turn(ticket));
    assert_eq!(turns, [Turn::Shed { is_known: true }, Turn::Shed { is_known: false }]);
}

#[test]
fn observe_mode_lets_all_who_wait_go() {
    let mut door = Door::with_places(1);
    let tickets = [(); 3].map(|()| door.arrive(READ));
    door.shield.configure(Some(1), true, door.now);
    assert_eq!(tickets.map(|ticket| door.shield.turn(ticket)), [Turn::Go; 3]);
    assert_eq!(door.shield.report().limit, None);
}
