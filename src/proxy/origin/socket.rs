//! A plain connection to an origin.

use std::io::ErrorKind;
use std::os::fd::{AsRawFd, RawFd};

use pingora::protocols::l4::ext;
use pingora::protocols::l4::socket::SocketAddr;
use pingora::{ErrorType, OrErr};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::either::Either;

use crate::sources::ORIGIN_KEEPALIVE;

#[derive(Debug)]
pub struct OriginSocket {
    pub address: SocketAddr,
    pub io: Either<TcpStream, UnixStream>,
}

impl OriginSocket {
    pub async fn connect(address: &SocketAddr) -> pingora::Result<Box<Self>> {
        let io = match address {
            SocketAddr::Inet(address) => {
                let stream = ext::connect(address, None).await?;
                stream.set_nodelay(true).or_err(ErrorType::ConnectError, "setting TCP_NODELAY")?;
                ext::set_tcp_keepalive(&stream, &ORIGIN_KEEPALIVE)?;
                Either::Left(stream)
            }
            SocketAddr::Unix(address) => {
                Either::Right(ext::connect_uds(address.as_pathname().unwrap_or("".as_ref())).await?)
            }
        };
        Ok(Box::new(Self { address: address.clone(), io }))
    }

    pub fn descriptor(&self) -> RawFd {
        match &self.io {
            Either::Left(stream) => stream.as_raw_fd(),
            Either::Right(stream) => stream.as_raw_fd(),
        }
    }

    /// Whether the origin has neither closed it nor spoken out of turn. If not, it must be dropped.
    pub fn is_quiet(&self) -> bool {
        let read = match &self.io {
            Either::Left(stream) => stream.try_read(&mut [0]),
            Either::Right(stream) => stream.try_read(&mut [0]),
        };
        read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}
