//! An HTTP/2 connection, whose streams each have their own deadlines.

use std::sync::Arc;

use async_trait::async_trait;
use pingora::apps::{HttpServerApp, HttpServerOptions, ReusedHttpStream, ServerApp};
use pingora::protocols::http::ServerSession;
use pingora::protocols::http::v2::server::{H2Options, default_h2_options};
use pingora::proxy::HttpProxy;
use pingora::server::ShutdownWatch;
use tokio::sync::watch;

use super::batch::Turnstile;
use super::connection::LAST_CALL;
use super::exchange::{EXCHANGE, Exchange, Phase, Watchdog};
use super::filters::Filters;
use super::stream::ClientStream;
use crate::config::Limits;

pub async fn serve(
    proxy: Arc<HttpProxy<Filters>>,
    turnstile: Arc<Turnstile>,
    stream: Box<ClientStream>,
    exchange: &Arc<Exchange>,
    limits: Limits,
    draining: &ShutdownWatch,
) {
    let mut options = HttpServerOptions::default();
    options.h2_idle_timeout = Some(limits.idle_timeout);
    let streams = Arc::new(H2Streams {
        proxy,
        turnstile,
        connection: exchange.clone(),
        in_progress: watch::Sender::new(()),
        limits,
        options,
    });
    // Pingora waits for the preface for ever. The first stream lifts this deadline.
    exchange.enter(Phase::Idle, Some(limits.idle_timeout));
    let mut watchdog = Watchdog::new(exchange.clone());
    // Pingora sends GOAWAY, then waits for a reply that a sleeping phone never gives.
    let drained = async {
        _ = draining.clone().wait_for(|&draining| draining).await;
        tokio::time::sleep(LAST_CALL).await;
        while streams.in_progress.receiver_count() > 0 {
            streams.in_progress.closed().await;
            tokio::time::sleep(LAST_CALL).await;
        }
    };
    tokio::select! {
        _ = watchdog.guard(streams.process_new(stream, draining)) => {}
        () = drained => {}
    }
}

struct H2Streams {
    proxy: Arc<HttpProxy<Filters>>,
    turnstile: Arc<Turnstile>,
    connection: Arc<Exchange>,
    /// Each stream holds one of its receivers.
    in_progress: watch::Sender<()>,
    limits: Limits,
    options: HttpServerOptions,
}

#[async_trait]
impl HttpServerApp for H2Streams {
    async fn process_new_http(
        self: &Arc<Self>,
        session: ServerSession,
        draining: &ShutdownWatch,
    ) -> Option<ReusedHttpStream> {
        let _in_progress = self.in_progress.subscribe();
        self.connection.enter(Phase::Responding, None);
        self.turnstile.pass().await;
        let exchange = Exchange::new(self.connection.link);
        let request = EXCHANGE.scope(exchange.clone(), self.proxy.process_new_http(session, draining));
        Watchdog::new(exchange).guard(request).await.flatten()
    }

    fn h2_options(&self) -> Option<H2Options> {
        let mut options = default_h2_options();
        options.max_header_list_size(self.limits.header_size.get().try_into().unwrap_or(u32::MAX));
        // The protocol's 64 KiB would hold an upload to that much each round trip.
        options.initial_window_size(1 << 20).initial_connection_window_size(1 << 20);
        Some(options)
    }

    fn server_options(&self) -> Option<&HttpServerOptions> {
        Some(&self.options)
    }
}
