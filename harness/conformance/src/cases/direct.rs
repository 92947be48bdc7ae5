//! Direct I/O with aligned buffers.

use ringmark_engine::direct::{self, AlignedBuffer, Alignment};

use crate::support::*;

/// It has a name, since Windows opens a file again for each mode, and cannot once it is deleted.
fn direct_file_holding(bytes: &[u8]) -> (File, Alignment, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut file = std::fs::File::create_new(folder.path().join("direct")).unwrap();
    file.write_all(bytes).unwrap();
    match direct::enable(file) {
        Ok((file, alignment)) => (File::from_std(file).unwrap(), alignment, folder),
        Err(error) if error.kind() == ErrorKind::Unsupported => skip(format_args!(
            "the temporary folder has no direct I/O ({error}); set TMPDIR"
        )),
        Err(error) => fail("direct I/O, or Unsupported", error),
    }
}

#[track_caller]
fn refused_for(need: &str, result: io::Result<usize>) {
    let names_it = |error: &io::Error| {
        error.kind() == ErrorKind::InvalidInput && error.to_string().contains(need)
    };
    let expected = format!("InvalidInput, naming `{need}`");
    check(
        result.as_ref().is_err_and(names_it),
        &expected,
        result.as_ref(),
    );
}

cases!(
    /// Many fibers write and read single blocks with aligned buffers, each of which keeps its memory.
    #[case(Every)]
    fn aligned_buffers_move_blocks(subject: &Subject) {
        subject.run(|| {
            let (file, alignment, _folder) = direct_file_holding(&[]);
            let (file, block) = (Rc::new(file), alignment.block());
            let bytes = pattern(16 * block);
            let work = |(number, part): (usize, &[u8])| {
                let (file, part, offset) = (file.clone(), part.to_vec(), (number * block) as u64);
                spawn(move || {
                    let mut buffer = AlignedBuffer::new(block, alignment);
                    let address = buffer.as_ptr();
                    buffer.copy_from_slice(&part);
                    moves(file.write_aligned_at(&mut buffer, offset), block);
                    file.sync_data().unwrap();
                    buffer.fill(0);
                    moves(file.read_aligned_at(&mut buffer, offset), block);
                    same_bytes(&*buffer, part);
                    same("the buffer's address", buffer.as_ptr(), address);
                })
            };
            let fibers: Vec<_> = bytes.chunks(block).enumerate().map(work).collect();
            join_all(fibers);
            let mut whole = AlignedBuffer::new(bytes.len(), alignment);
            moves(file.read_aligned_at(&mut whole, 0), bytes.len());
            same_bytes(&*whole, bytes);
        });
    }

    /// Turning direct I/O on keeps what was written. A last block that is not whole reads short.
    #[case(Every)]
    fn direct_read_across_the_end(subject: &Subject) {
        subject.run(|| {
            let (file, alignment, _folder) = direct_file_holding(&pattern(100));
            let mut buffer = AlignedBuffer::new(alignment.block(), alignment);
            moves(file.read_aligned_at(&mut buffer, 0), 100);
            same_bytes(&buffer[..100], pattern(100));
            moves(
                file.read_aligned_at(&mut buffer, alignment.block() as u64),
                0,
            );
        });
    }

    /// A misaligned direct call fails as invalid input that names the fault, changes nothing, and returns its buffer.
    #[case(Every)]
    fn misaligned_call_is_explained(subject: &Subject) {
        subject.run(|| {
            let bytes = pattern(1 << 18);
            let (mut file, alignment, _folder) = direct_file_holding(&bytes);
            // Wine reports the figures of a disk that it does not have.
            if !alignment.is_reported() || alignment.memory() == 1 || !cfg!(target_os = "linux") {
                skip("this file system may serve a misaligned call from its cache");
            }
            let block = alignment.block();
            let mut buffer = AlignedBuffer::new(block, alignment);
            let offset = format!("an offset that is a multiple of {block}, not 1");
            refused_for(&offset, file.read_aligned_at(&mut buffer, 1));
            refused_for(&offset, file.write_aligned_at(&mut buffer, 1));
            refused_for(&offset, file.read_at(&mut buffer, 1));
            file.seek(io::SeekFrom::Start(1)).unwrap();
            refused_for(&offset, file.read(&mut buffer));
            refused_for(&offset, file.write(&buffer));

            buffer.resize(block + 1);
            refused_for("a length that", file.read_aligned_at(&mut buffer, 0));
            refused_for("a length that", file.write_aligned_at(&mut buffer, 0));
            let mut shifted = Buffer::from(buffer.clone());
            shifted.advance(1);
            refused_for("use an AlignedBuffer", file.read_at_owned(shifted, 0).0);

            same("the buffer's length", buffer.len(), block + 1);
            buffer.resize(bytes.len());
            moves(file.read_aligned_at(&mut buffer, 0), bytes.len());
            same_bytes(&*buffer, bytes);
        });
    }

    /// A direct transfer does not wait for a batch: it reaches the file although nobody waits on the Ring.
    #[case(AnyRing)]
    fn direct_write_starts_within_submit(subject: &Subject) {
        let (file, alignment, folder) = direct_file_holding(&[]);
        let mut queue = subject.ring_with(|options| options);
        let request = Request::new(Operation::Write {
            descriptor: file.descriptor().unwrap(),
            buffer: AlignedBuffer::new(alignment.block(), alignment).into(),
            offset: Some(0),
        });
        expect!(queue.submit(request), Submitted::Pending(_));
        let observer = std::fs::File::open(folder.path().join("direct")).unwrap();
        eventually("the file grows", || observer.metadata().unwrap().len() > 0);
        queue.next();
    }

    /// A fiber that is killed in a direct read leaves its buffer with the backend, and the file can be used at once.
    #[case(Offloading, FILES)]
    fn killed_direct_read_harms_nothing(subject: &Subject) {
        subject.run(|| {
            let bytes = pattern(1 << 18);
            let (file, alignment, _folder) = direct_file_holding(&bytes);
            let (file, len) = (Rc::new(file), bytes.len());
            for _ in 0..8 {
                let shared = file.clone();
                let reader = spawn(move || {
                    let mut buffer = AlignedBuffer::new(len, alignment);
                    while shared.read_aligned_at(&mut buffer, 0).is_ok() {}
                });
                yield_now();
                yield_now();
                reader.kill();
                check(
                    reader.join().is_err(),
                    "a killed reader",
                    "one that returned",
                );
                // It would take the place of a buffer that was freed too early.
                let bystander = AlignedBuffer::new(len, alignment);
                let mut buffer = bystander.clone();
                moves(file.read_aligned_at(&mut buffer, 0), len);
                same_bytes(&*buffer, &bytes);
                same_bytes(&*bystander, vec![0; len]);
            }
        });
    }
);
