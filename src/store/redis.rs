//! Redis or Valkey. Requests use it only for budgets, briefly, and stop when it falters.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, anyhow};
use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::streams::StreamRangeReply;
use redis::{AsyncConnectionConfig, Client, Script};
use tokio::time::{sleep, timeout};

use super::bans::{Ban, BanEvent, Bans, MAX_BANS};
use crate::clock;
use crate::config::Secret;
use crate::policy::{Budget, Holder, Rate};
use crate::telemetry::METRICS;

/// The number is the format's version. A new format takes new keys, so replicas can be mixed.
const PREFIX: &str = "robotgate:1";
const DEADLINE: Duration = Duration::from_millis(50);
const MISSES_TO_GIVE_UP: u32 = 3;
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(500);
const EVENTS_AT_ONCE: usize = 500;
const MAX_UNSENT_EVENTS: usize = 10_000;

static SPEND: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("spend.lua")));

pub struct Redis {
    client: Client,
    /// `None` while requests skip the store.
    connection: ArcSwapOption<MultiplexedConnection>,
    misses: AtomicU32,
    unsent: Mutex<VecDeque<BanEvent>>,
}

impl Redis {
    pub fn new(url: &Secret) -> anyhow::Result<Self> {
        let client = Client::open(url.expose())?;
        Ok(Self { client, connection: ArcSwapOption::empty(), misses: AtomicU32::new(0), unsent: Mutex::default() })
    }

    pub fn is_up(&self) -> bool {
        self.connection.load().is_some()
    }

    /// Whether it is admitted, and how long until the budget is full. `None` if the store did not say.
    pub async fn spend(&self, site: &str, budget: &Budget<'_>) -> Option<(bool, Duration)> {
        let mut connection = MultiplexedConnection::clone(&*self.connection.load_full()?);
        match debit(&mut connection, &key(site, budget), budget.rate).await {
            Ok(answer) => {
                self.misses.store(0, Ordering::Relaxed);
                Some(answer)
            }
            Err(error) => {
                METRICS.store_misses.inc();
                if self.misses.fetch_add(1, Ordering::Relaxed) + 1 >= MISSES_TO_GIVE_UP
                    && self.connection.swap(None).is_some()
                {
                    self.report_down(&error);
                }
                None
            }
        }
    }

    pub fn announce(&self, event: BanEvent) {
        let mut unsent = self.unsent.lock();
        if unsent.len() < MAX_UNSENT_EVENTS {
            unsent.push_back(event);
        }
    }

    pub async fn run(&self, bans: &Bans) {
        let (mut last_event, mut is_first) = (None, true);
        METRICS.set_store_up(false);
        loop {
            let Err(error) = self.stay_connected(bans, &mut last_event).await;
            if self.connection.swap(None).is_some() | std::mem::take(&mut is_first) {
                self.report_down(&error);
            }
            sleep(POLL).await;
        }
    }

    fn report_down(&self, error: &anyhow::Error) {
        METRICS.set_store_up(false);
        tracing::warn!("the store is not answering, so this replica keeps its own budgets until it does: {error}");
    }

    async fn stay_connected(
        &self,
        bans: &Bans,
        last_event: &mut Option<String>,
    ) -> anyhow::Result<std::convert::Infallible> {
        let patient = Some(BACKGROUND_TIMEOUT);
        let options = AsyncConnectionConfig::new().set_connection_timeout(patient).set_response_timeout(patient);
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&options).await?;
        SPEND.load_async(&mut connection).await?;
        // The probe is a real debit within the real deadline, so a slow or read-only server fails it.
        debit(&mut connection, &format!("{PREFIX}:probe"), Rate { interval: Duration::from_millis(1), burst: 1000 })
            .await?;
        self.misses.store(0, Ordering::Relaxed);
        self.connection.store(Some(Arc::new(connection.clone())));
        METRICS.set_store_up(true);
        tracing::info!("sharing budgets and bans through the store at {}", self.client.get_connection_info().addr());
        while self.is_up() {
            if !self.exchange_bans(&mut connection, bans, last_event).await? {
                sleep(POLL).await;
            }
        }
        Err(anyhow!("it missed its deadline"))
    }

    /// Bans and their lifting form a stream that each replica appends to and follows. Returns
    /// whether more is waiting.
    async fn exchange_bans(
        &self,
        connection: &mut MultiplexedConnection,
        bans: &Bans,
        last_event: &mut Option<String>,
    ) -> anyhow::Result<bool> {
        let stream = format!("{PREFIX}:bans");
        let outgoing = Vec::from_iter(self.unsent.lock().iter().take(EVENTS_AT_ONCE).cloned());
        let mut commands = redis::pipe();
        for event in &outgoing {
            commands
                .cmd("XADD")
                .arg((&stream, "MAXLEN", "~", MAX_BANS, "*", "event", serde_json::to_string(event)?))
                .ignore();
        }
        if !outgoing.is_empty() {
            commands.cmd("EXPIRE").arg((&stream, Ban::LENGTH.as_secs())).ignore();
        }
        let after = last_event.as_ref().map_or("-".into(), |id| format!("({id}"));
        commands.cmd("TIME").cmd("XRANGE").arg((&stream, after, "+", "COUNT", EVENTS_AT_ONCE));
        let ((seconds, _), incoming): ((u64, u64), StreamRangeReply) = commands.query_async(connection).await?;
        self.unsent.lock().drain(..outgoing.len());

        for entry in &incoming.ids {
            // An entry's id starts with the store's time in milliseconds.
            let written = entry.id.split('-').next().and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
            let age = Duration::from_secs(seconds).saturating_sub(written.unwrap_or_default());
            match entry.get::<String>("event").and_then(|json| serde_json::from_str(&json).ok()) {
                Some(_) if age > Ban::LENGTH => {}
                Some(BanEvent::Ban(ban)) => _ = bans.apply(BanEvent::Ban(Ban { since: clock::now() - age, ..ban })),
                Some(lift) => _ = bans.apply(lift),
                None => {}
            }
            *last_event = Some(entry.id.clone());
        }
        Ok(outgoing.len().max(incoming.ids.len()) == EVENTS_AT_ONCE)
    }
}

async fn debit(connection: &mut MultiplexedConnection, key: &str, rate: Rate) -> anyhow::Result<(bool, Duration)> {
    let mut call = SPEND.key(key);
    call.arg(rate.interval.as_micros().max(1) as u64).arg(rate.burst);
    let (admitted, micros) =
        timeout(DEADLINE, call.invoke_async(connection)).await.context("no answer within 50 ms")??;
    Ok((admitted, Duration::from_micros(micros)))
}

fn key(site: &str, budget: &Budget) -> String {
    let Budget { rate: Rate { interval, burst }, holder, host } = budget;
    let holder = match holder {
        Holder::Fleet(agent, identity) => format!("{agent}:{}", identity.name()),
        Holder::Address(agent, address) => format!("{agent}:{address}"),
        Holder::Pass(id) => format!("pass:{id:x}"),
    };
    format!("{PREFIX}:budget:{site}:{}:{holder}:{burst}x{}", host.unwrap_or_default(), interval.as_micros())
}
