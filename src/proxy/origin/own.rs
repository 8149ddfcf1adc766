//! robotgate's own requests to an origin, for robots.txt and health checks.

use async_trait::async_trait;
use http::{HeaderMap, header};

use super::{Origin, Part, connect};
use crate::proxy::fields::Fields;
use crate::sources::{Endpoint, OriginClient, Response};

/// Each has a new connection, which it closes.
pub struct OwnRequests;

#[async_trait]
impl OriginClient for OwnRequests {
    async fn connect(&self, endpoint: &Endpoint) -> anyhow::Result<()> {
        connect(endpoint, endpoint.speaks_only_http2(), None).await?;
        Ok(())
    }

    async fn get(
        &self,
        endpoint: &Endpoint,
        host: &str,
        target: &str,
        headers: &HeaderMap,
        limit: usize,
    ) -> anyhow::Result<Response> {
        let request = if endpoint.speaks_only_http2() {
            http::Request::get(format!("http://{host}{target}"))
        } else {
            http::Request::get(target).header(header::HOST, host).header(header::CONNECTION, "close")
        };
        let (framing, ()) = request.body(())?.into_parts();
        let add_fields = |fields: &mut Fields| headers.iter().for_each(|(name, value)| fields.add(name, value));
        let connection = connect(endpoint, endpoint.speaks_only_http2(), None).await?;
        let mut origin = Origin::ask(connection, framing, add_fields, false).await?;
        let (mut body, mut has_ended) = (Vec::new(), false);
        while !has_ended && body.len() <= limit {
            match origin.next(true).await? {
                Some(Part::Header { ends }) => has_ended = ends,
                Some(Part::Body { data, ends }) => {
                    body.extend_from_slice(&data);
                    has_ended = ends;
                }
                Some(Part::Trailers(_)) => has_ended = true,
                None => {}
            }
        }
        body.truncate(limit + 1);
        let head = origin.header();
        Ok(Response { status: head.status, headers: head.headers.clone(), body, path: target.into() })
    }
}
