//! The key in `data/` protects nothing. It and its self-signed certificate for `localhost` come from
//! `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 36500`.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::SupportedKxGroup;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::time_provider::TimeProvider;
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection};

use crate::common::{on_every_queue, skip::skip};
use crate::run_pairs;

/// A day on which the certificate is valid, whatever the machine's clock says.
#[derive(Debug)]
struct In2030;

impl TimeProvider for In2030 {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(Duration::from_secs(
            1_900_000_000,
        )))
    }
}

fn configurations() -> (Arc<ServerConfig>, Arc<ClientConfig>) {
    let provider = Arc::new(rustls_graviola::default_provider());
    let certificate = CertificateDer::from_slice(include_bytes!("../data/localhost.cert.der"));
    let key = PrivatePkcs8KeyDer::from(&include_bytes!("../data/localhost.key.der")[..]);
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key.into())
        .unwrap();
    let client = ClientConfig::builder_with_details(provider, Arc::new(In2030))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    (Arc::new(server), Arc::new(client))
}

#[test]
fn rustls_suspends_only_its_fiber() {
    // The provider panics on a processor that lacks its instructions.
    if std::panic::catch_unwind(|| rustls_graviola::kx::X25519.start().is_ok()).is_err() {
        return skip("rustls", &"this processor is too old for the TLS provider");
    }
    let (server, client) = configurations();
    on_every_queue(|scheduler| {
        let (server, client) = (server.clone(), client.clone());
        run_pairs(
            scheduler,
            move |stream| {
                let session = ServerConnection::new(server.clone()).unwrap();
                let mut tls = rustls::StreamOwned::new(session, stream);
                let mut bytes = Vec::new();
                tls.read_to_end(&mut bytes).unwrap();
                tls.write_all(&bytes).unwrap();
                tls.conn.send_close_notify();
                tls.flush().unwrap();
            },
            move |stream, gate, message| {
                let name = "localhost".try_into().unwrap();
                let session = ClientConnection::new(client.clone(), name).unwrap();
                let mut tls = rustls::StreamOwned::new(session, stream);
                tls.flush().unwrap();
                assert!(!tls.conn.is_handshaking());
                gate.pass();
                tls.write_all(&message).unwrap();
                tls.conn.send_close_notify();
                let mut echo = Vec::new();
                tls.read_to_end(&mut echo).unwrap();
                assert!(echo == message);
            },
        );
    });
}
