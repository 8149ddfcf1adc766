//! A loopback DNS server.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};

use hickory_resolver::proto::op::{Message, OpCode, ResponseCode};
use hickory_resolver::proto::rr::rdata::PTR;
use hickory_resolver::proto::rr::{Name, RData, Record, RecordType};

use super::PATIENCE;

pub struct Dns {
    pub address: SocketAddr,
    queries: Arc<Mutex<Vec<String>>>,
}

impl Dns {
    /// Each entry is an address, its reverse name, and the address of that name. The reverse names
    /// `silent` and `failing` make the server so for that address.
    pub fn serving(entries: &[(&str, &str, &str)]) -> Self {
        let mut zone = Vec::new();
        for (address, name, forward) in entries {
            let name = Name::from_ascii(format!("{name}.")).unwrap();
            zone.push((Name::from(address.parse::<IpAddr>().unwrap()), RData::PTR(PTR(name.clone()))));
            zone.extend(forward.parse::<IpAddr>().ok().map(|forward| (name, forward.into())));
        }
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let dns = Self { address: socket.local_addr().unwrap(), queries: Arc::default() };
        let queries = dns.queries.clone();
        std::thread::spawn(move || {
            let mut packet = [0; 4096];
            while let Ok((length, client)) = socket.recv_from(&mut packet) {
                let question = Message::from_vec(&packet[..length]).unwrap();
                queries.lock().unwrap().push(question.queries[0].name().to_ascii().to_lowercase());
                if let Some(answer) = answer(&zone, &question) {
                    socket.send_to(&answer.to_vec().unwrap(), client).unwrap();
                }
            }
        });
        dns
    }

    /// The names asked about so far.
    pub fn queries(&self) -> Vec<String> {
        self.queries.lock().unwrap().clone()
    }
}

fn answer(zone: &[(Name, RData)], question: &Message) -> Option<Message> {
    let query = &question.queries[0];
    let mut answer = Message::response(question.metadata.id, OpCode::Query);
    answer.add_query(query.clone());
    match zone.iter().find(|(name, data)| name == query.name() && data.record_type() == query.query_type()) {
        Some((_, data)) if query.query_type() == RecordType::PTR && data.to_string() == "silent." => return None,
        Some((_, data)) if data.to_string() == "failing." => answer.metadata.response_code = ResponseCode::ServFail,
        Some((name, data)) => _ = answer.add_answer(Record::from_rdata(name.clone(), 60, data.clone())),
        None => answer.metadata.response_code = ResponseCode::NXDomain,
    }
    Some(answer)
}
