//! The command that repeats a run, as text for a POSIX shell.

use ringmark_reports::one_line;

pub fn line(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ")
}

fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./:,=@%+".contains(letter);
    // zsh takes a leading `=` for the path of a command.
    if word.chars().all(is_plain) && word.starts_with(|letter| letter != '=') {
        return word.into();
    }
    // A report spells control characters out, so the shell has to make them. It would drop a last
    // newline from what printf prints, but those a page keeps.
    let body = word.trim_end_matches('\n');
    let newlines = &word[body.len()..];
    if one_line(body) == body {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let byte = |byte: u8| match byte {
        b' ' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'.' | b'/' | b':' => {
            char::from(byte).into()
        }
        _ => format!("\\{byte:03o}"),
    };
    format!(
        "\"$(printf '{}'){newlines}\"",
        String::from_iter(body.bytes().map(byte))
    )
}
