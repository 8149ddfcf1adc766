//! A loopback server that plays an origin or a publisher of lists, and remembers what it was asked.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::{Connection, Message};

/// It gets a request's head, and must read any body. An error closes the connection.
type Handler = Arc<dyn Fn(Message, &mut Connection) -> io::Result<()> + Send + Sync>;

pub struct Origin {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

struct Shared {
    handler: Mutex<Handler>,
    requests: Mutex<Vec<Message>>,
    sockets: Mutex<Vec<std::sync::Weak<TcpStream>>>,
    stopped: AtomicBool,
}

pub fn reply(status: u16, headers: &[&str], body: &str) -> String {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
}

impl Origin {
    /// Answers everything with 200 and the request's body, or else `page`.
    pub fn new() -> Self {
        Self::at(super::free_address())
    }

    pub fn at(address: SocketAddr) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let handler: Handler = Arc::new(|mut request, connection| {
            connection.read_body(&mut request)?;
            let body = if request.body.is_empty() { "page".into() } else { request.text() };
            let whole = reply(200, &[], &body);
            connection.write(if request.first_line.starts_with("HEAD") {
                &whole[..whole.len() - body.len()]
            } else {
                &whole
            })
        });
        let (requests, sockets, stopped) = Default::default();
        let shared = Arc::new(Shared { handler: Mutex::new(handler), requests, sockets, stopped });
        let (address, accepting) = (listener.local_addr().unwrap(), shared.clone());
        let acceptor = std::thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !accepting.stopped.load(Ordering::SeqCst)) {
                let (shared, handle) = (accepting.clone(), Arc::new(socket.try_clone().unwrap()));
                shared.sockets.lock().unwrap().push(Arc::downgrade(&handle));
                std::thread::spawn(move || (shared.converse(Connection::over(socket)), drop(handle)));
            }
        });
        Self { address, shared, acceptor: Some(acceptor) }
    }

    pub fn answering(answer: impl Fn(&Message) -> String + Send + Sync + 'static) -> Self {
        let origin = Self::new();
        origin.answer(answer);
        origin
    }

    pub fn handling(handler: impl Fn(Message, &mut Connection) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let origin = Self::new();
        origin.handle(handler);
        origin
    }

    pub fn answer(&self, answer: impl Fn(&Message) -> String + Send + Sync + 'static) {
        self.handle(move |mut request, connection| {
            connection.read_body(&mut request)?;
            connection.write(answer(&request))
        });
    }

    /// Gives `answer` for `/robots.txt`, and a page for the rest.
    pub fn answer_robots(&self, answer: String) {
        self.answer(
            move |request| if request.target() == "/robots.txt" { answer.clone() } else { reply(200, &[], "page") },
        );
    }

    pub fn handle(&self, handler: impl Fn(Message, &mut Connection) -> io::Result<()> + Send + Sync + 'static) {
        *self.shared.handler.lock().unwrap() = Arc::new(handler);
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self, target: &str) -> Vec<Message> {
        self.shared.requests.lock().unwrap().iter().filter(|request| request.target() == target).cloned().collect()
    }

    pub fn count(&self, is_meant: impl Fn(&Message) -> bool) -> usize {
        self.shared.requests.lock().unwrap().iter().filter(|request| is_meant(request)).count()
    }

    #[track_caller]
    pub fn last(&self, target: &str) -> Message {
        self.requests(target).pop().unwrap_or_else(|| panic!("the origin never saw {target}"))
    }
}

impl Shared {
    fn converse(&self, mut connection: Connection) -> io::Result<()> {
        loop {
            let request = connection.read_head()?;
            self.requests.lock().unwrap().push(request.clone());
            let handler = self.handler.lock().unwrap().clone();
            handler(request, &mut connection)?;
        }
    }
}

/// Stops as a killed process does: the port and every connection close at once.
impl Drop for Origin {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(self.address);
        _ = self.acceptor.take().map(JoinHandle::join);
        for socket in self.shared.sockets.lock().unwrap().iter().filter_map(std::sync::Weak::upgrade) {
            _ = socket.shutdown(Shutdown::Both);
        }
    }
}
