use fastrand::Rng;

use super::super::testing::{conversation, read_split};
use super::*;

const NEEDLE: &str = "abcab";

/// Every reply, the one that the stream's end completes included.
fn read_all(spec: &str, bytes: &[u8], random: &mut Rng) -> Result<Vec<Reply>> {
    let mut client = conversation(spec, 0);
    let mut replies = read_split(&mut *client, bytes, usize::MAX, random)?;
    replies.extend(client.end(true)?);
    Ok(replies)
}

/// A valid reply with this body, framed in some way.
fn frame(body: &[u8], random: &mut Rng) -> (Vec<u8>, Reply) {
    let interim = [
        "HTTP/1.1 100 Continue\r\n\r\n",
        "HTTP/1.1 103 Early\r\nLink: </a>\r\n\r\n",
    ];
    let mut bytes = interim[..random.usize(..3)].concat().into_bytes();
    let (start, is_last) = [
        ("HTTP/1.1 200 OK\r\n", false),
        ("HTTP/1.1 201\r\nX: close\r\n", false),
        ("HTTP/1.1 200 OK\r\nCONNECTION: te, Close\r\n", true),
        ("HTTP/1.0 200 OK\r\n", true),
        ("HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n", false),
    ][random.usize(..5)];
    bytes.extend(start.bytes());
    if random.bool() {
        bytes.extend(format!("content-length:  {} \r\n\r\n", body.len()).bytes());
        bytes.extend(body);
    } else {
        bytes.extend(b"Transfer-Encoding: gzip, chunked\r\n\r\n");
        for chunk in body.chunks(random.usize(1..40)) {
            let extension = if random.bool() { ";a=b" } else { "" };
            bytes.extend(format!("{:X}{extension}\r\n", chunk.len()).bytes());
            bytes.extend(chunk.iter().chain(b"\r\n"));
        }
        bytes.extend(["0\r\n\r\n", "0\r\nSum: 1\r\n\r\n"][random.usize(..2)].bytes());
    }
    let body_bytes = body.len() as u64;
    (
        bytes,
        Reply {
            body_bytes,
            is_last,
        },
    )
}

fn body(random: &mut Rng) -> Vec<u8> {
    (0..random.usize(..120))
        .map(|_| b"abc"[random.usize(..3)])
        .collect()
}

fn stream(random: &mut Rng) -> (Vec<u8>, Vec<Reply>) {
    let (bytes, replies): (Vec<_>, _) = (0..3).map(|_| frame(&body(random), random)).unzip();
    (bytes.concat(), replies)
}

#[test]
fn valid_replies_are_read_however_they_are_split() {
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let (bytes, replies) = stream(&mut random);
        assert_eq!(read_all("http", &bytes, &mut random), Ok(replies));
    }
}

#[test]
fn expect_looks_at_each_whole_body_and_at_nothing_else() {
    let (mut random, spec) = (Rng::with_seed(2), format!("http:expect={NEEDLE}"));
    let mut passed = 0;
    for _ in 0..1000 {
        let bodies = [b"abcab abca".to_vec(), body(&mut random)];
        let holds = str::from_utf8(&bodies[1]).unwrap().contains(NEEDLE);
        let bytes = bodies.map(|body| frame(&body, &mut random).0).concat();
        assert_eq!(read_all(&spec, &bytes, &mut random).is_ok(), holds);
        passed += u32::from(holds);
    }
    assert!((100..900).contains(&passed));
}

#[test]
fn a_reply_that_is_cut_short_never_counts() {
    let mut random = Rng::with_seed(3);
    for _ in 0..500 {
        let (bytes, _) = frame(&body(&mut random), &mut random);
        let cut = &bytes[..random.usize(1..bytes.len())];
        let error = read_all("http", cut, &mut random).unwrap_err().to_string();
        assert!(error.contains("middle of a reply"), "{error}");
    }
}

#[test]
fn damaged_replies_are_judged_alike_however_they_are_split() {
    const TELLING: &[u8] = b"\r\n :;,0129fF-+\0\xff";
    let mut random = Rng::with_seed(4);
    for _ in 0..3000 {
        let (mut bytes, _) = stream(&mut random);
        for _ in 0..random.usize(1..4) {
            let (at, byte) = (
                random.usize(..bytes.len()),
                TELLING[random.usize(..TELLING.len())],
            );
            match random.u8(..4) {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                2 => drop(bytes.remove(at)),
                _ => bytes[at] = random.u8(..),
            }
        }
        let [one, other] = [(); 2].map(|()| read_all("http", &bytes, &mut random).ok());
        assert_eq!(one, other, "{}", bytes.escape_ascii());
    }
}

#[test]
fn some_replies_have_no_body_and_some_end_with_the_stream() {
    for (spec, bytes, bodies) in [
        (
            "http:method=head",
            "HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\n",
            0,
        ),
        (
            "http:method=head",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
            0,
        ),
        ("http", "HTTP/1.1 204 No Content\r\n\r\n", 0),
        (
            "http:status=3xx",
            "HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n",
            0,
        ),
        ("http:expect=lo", "HTTP/1.0 200 OK\r\n\r\nhello", 5),
    ] {
        let replies = read_all(spec, bytes.as_bytes(), &mut Rng::with_seed(5)).unwrap();
        assert_eq!(
            Vec::from_iter(replies.iter().map(|it| it.body_bytes)),
            [bodies],
            "{bytes}"
        );
    }
    let mut client = conversation("http", 0);
    assert_eq!(
        client.read(&mut &b"HTTP/1.0 200 OK\r\n\r\nhel"[..]),
        Ok(None)
    );
    assert!(client.end(false).is_err());
}

#[test]
fn a_bad_reply_is_named() {
    let ok = |rest: &str| format!("HTTP/1.1 200 OK\r\n{rest}");
    let chunked = |rest: &str| ok(&format!("Transfer-Encoding: chunked\r\n\r\n{rest}"));
    let long = "x".repeat(LONGEST_HEADS);
    for (bytes, expected) in [
        (
            "HTTP/1.1 404 Not Found\r\n\r\n".into(),
            "GET / with status 404, not 2xx",
        ),
        ("HTTP/1.1 101 Switching\r\n\r\n".into(), "status 101"),
        ("HTTP/1.1 099 Low\r\n\r\n".into(), "invalid response status"),
        ("\x1b[2J".into(), "\\x1b"),
        (ok("Content-Length: +1\r\n\r\n"), "not one number"),
        (
            ok("Content-Length: 1\r\nContent-Length: 2\r\n\r\n"),
            "not one number",
        ),
        (
            ok("Content-Length: 99999999999999999999\r\n\r\n"),
            "not one number",
        ),
        (
            ok("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"),
            "both",
        ),
        (ok("Content-Length: 268435457\r\n\r\n"), "limit of 256 MiB"),
        (ok(&format!("X: {long}")), "too long"),
        (ok(&"X: y\r\n".repeat(300)), "too many headers"),
        ("HTTP/1.1 100 Continue\r\n\r\n".repeat(3000), "endless"),
        (chunked("\r\n"), "invalid chunk size"),
        (chunked("ffffffffffffffff\r\n"), "limit of 256 MiB"),
        (chunked(&format!("1;{long}")), "too long"),
        (chunked("1\r\nab\r\n"), "longer than its size"),
        (chunked(&format!("0\r\nX: {long}")), "too long"),
    ] {
        let (mut client, mut bytes): (_, &[u8]) = (conversation("http", 0), bytes.as_bytes());
        let error = client.read(&mut bytes).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_endless_body_is_given_up_on() {
    let (mut client, block) = (conversation("http", 0), vec![0; 1 << 20]);
    client.read(&mut &b"HTTP/1.1 200 OK\r\n\r\n"[..]).unwrap();
    let outcome = (0..=256).try_for_each(|_| client.read(&mut &block[..]).map(drop));
    assert!(outcome.unwrap_err().to_string().contains("endless"));
}

#[test]
fn the_request_says_what_was_asked_and_no_more() {
    let sent = |spec: &str| {
        let mut bytes = Vec::new();
        conversation(spec, 0).write(1, &mut bytes);
        String::from_utf8(bytes).unwrap()
    };
    assert_eq!(sent("http"), "GET / HTTP/1.1\r\nHost: 127.0.0.1:80\r\n\r\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    assert_eq!(
        sent(&format!(
            "http:method=put,path=/a?b=c,header=host:example,header=\"A: b, c\",keep-alive=off,body={}",
            file.path().display()
        )),
        "PUT /a?b=c HTTP/1.1\r\nhost: example\r\nA: b, c\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}"
    );
    assert!(sent("http:method=post").ends_with("Content-Length: 0\r\n\r\n"));
}
