//! The admin listener: metrics, liveness and readiness.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::{HeaderValue, Method, StatusCode, header};
use pingora::http::RequestHeader;
use pingora::protocols::http::ServerSession;
use pingora::protocols::l4::stream::Stream;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use crate::gate::Gate;
use crate::proxy::Reply;

const MAX_CONNECTIONS: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Admin {
    gate: Arc<Gate>,
    ready: AtomicBool,
}

impl Admin {
    pub fn new(gate: Arc<Gate>) -> Self {
        Self { gate, ready: AtomicBool::new(false) }
    }

    pub fn set_ready(&self, ready: bool) {
        self.ready.store(ready, Ordering::Relaxed);
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(250)).await;
                continue;
            };
            if let Ok(place) = places.clone().try_acquire_owned() {
                let admin = self.clone();
                tokio::spawn(async move {
                    _ = tokio::time::timeout(TIMEOUT, admin.converse(socket)).await;
                    drop(place);
                });
            }
        }
    }

    async fn converse(&self, socket: TcpStream) -> pingora::Result<()> {
        let mut session = ServerSession::new_http1(Box::new(Stream::from(socket)));
        if session.read_request().await? {
            session.set_keepalive(None);
            self.answer(session.req_header()).send(&mut session).await?;
        }
        Ok(())
    }

    fn answer(&self, request: &RequestHeader) -> Reply {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            return Reply::text(StatusCode::METHOD_NOT_ALLOWED, "Use GET.\n")
                .with(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
        }
        match request.uri.path() {
            "/healthz" => Reply::text(StatusCode::OK, "ok\n"),
            "/readyz" if self.ready.load(Ordering::Relaxed) => Reply::text(StatusCode::OK, "ready\n"),
            "/readyz" => Reply::text(StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
            "/metrics" => Reply::text(StatusCode::OK, self.gate.sources.render_metrics())
                .with(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8")),
            _ => Reply::text(StatusCode::NOT_FOUND, "Try /metrics, /healthz or /readyz.\n"),
        }
    }
}
