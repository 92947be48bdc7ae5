//! A command of the user's, in the words that a shell would make of it. No shell runs it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

const PORT: &str = "PORT";
const PORT_MARK: &str = "{port}";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// Set for it alone, by `NAME=value` before the command. A later one wins.
    pub variables: Vec<(String, String)>,
    /// The file to run, and its arguments. Never empty.
    pub words: Vec<String>,
}

impl Program {
    /// Whether it asks for a port, in a word or in a script for a shell of its own.
    pub fn names_a_port(&self) -> bool {
        let mut texts = self
            .words
            .iter()
            .chain(self.variables.iter().map(|it| &it.1));
        let has_variable = |text: &str| {
            (text.match_indices('$')).any(|(at, _)| after_port_variable(&text[at..]).is_some())
        };
        texts.any(|text| text.contains(PORT_MARK) || has_variable(text))
    }

    /// The port that the user has fixed with `PORT=`.
    pub(super) fn own_port(&self) -> Option<&str> {
        let (_, value) = self.variables.iter().rfind(|(name, _)| name == PORT)?;
        (value != PORT_MARK).then_some(value)
    }

    /// With the port in its words, and in the variable `PORT`.
    pub fn on_port(&self, port: u16) -> Self {
        let port = self.own_port().map_or(port.to_string(), str::to_owned);
        let filled = |text: &String| text.replace(PORT_MARK, &port);
        let own = self
            .variables
            .iter()
            .map(|(name, value)| (name.clone(), filled(value)));
        Self {
            variables: own.chain([(PORT.to_owned(), port.clone())]).collect(),
            words: self.words.iter().map(filled).collect(),
        }
    }
}

impl FromStr for Program {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut words = shell_words::split(&with_port_marks(text)?)
            .map_err(|error| format!("cannot split `{text}` into words: {error}"))?;
        let variables: Vec<_> = words.iter().map_while(|word| variable(word)).collect();
        words.drain(..variables.len());
        match words.is_empty() {
            true => Err("it needs a command, such as `node server.js`".into()),
            false => Ok(Self { variables, words }),
        }
    }
}

fn variable(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name =
        name.chars().all(is_in_a_name) && name.starts_with(|it: char| !it.is_ascii_digit());
    is_name.then(|| (name.into(), value.into()))
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn after_port_variable(text: &str) -> Option<&str> {
    let bare = text.strip_prefix("$PORT");
    (bare.filter(|rest| !rest.starts_with(is_in_a_name))).or(text.strip_prefix("${PORT}"))
}

/// Marks `$PORT` where a shell would fill it in, and refuses what only a shell can do.
fn with_port_marks(text: &str) -> Result<String, String> {
    let (mut marked, mut rest) = (String::new(), text);
    let (mut quote, mut escaped, mut in_comment, mut between_words) = (None, false, false, true);
    while let Some(letter) = rest.chars().next() {
        let is_literal = escaped || in_comment || quote == Some('\'');
        if let Some(after) = after_port_variable(rest).filter(|_| !is_literal) {
            marked += PORT_MARK;
            (rest, between_words) = (after, false);
            continue;
        }
        rest = &rest[letter.len_utf8()..];
        marked.push(letter);
        let is_bare = !is_literal && quote.is_none();
        // Within a word, as in a URL, `&` and `;` are taken for text.
        let at_an_edge = between_words || rest.chars().next().is_none_or(char::is_whitespace);
        match letter {
            _ if escaped => escaped = false,
            _ if in_comment => in_comment = letter != '\n',
            _ if quote == Some(letter) => quote = None,
            '\\' if !is_literal => escaped = true,
            _ if !is_bare => {}
            '\'' | '"' => quote = Some(letter),
            '#' => in_comment = between_words,
            '|' | '<' | '>' => return Err(needs_a_shell(letter, text)),
            '&' | ';' if at_an_edge || rest.starts_with('&') => {
                return Err(needs_a_shell(letter, text));
            }
            _ => {}
        }
        between_words = letter.is_whitespace() && (is_bare || letter == '\n' && quote.is_none());
    }
    Ok(marked)
}

fn needs_a_shell(operator: char, text: &str) -> String {
    format!(
        "no shell runs the command, so its `{operator}` would not work; quote that if it is text, or write: sh -c {}",
        shell_words::quote(text.trim())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(text: &str) -> String {
        let Program { variables, words } = text.parse::<Program>().unwrap().on_port(80);
        let variables = variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        format!(
            "{}: {}",
            Vec::from_iter(variables).join(" "),
            words.join("/")
        )
    }

    #[test]
    fn variables_and_the_port_are_read_as_a_shell_reads_them() {
        for (text, expected) in [
            ("A=1 _b='x y' run C=3", "A=1 _b=x y PORT=80: run/C=3"),
            ("AT=:$PORT ./a=b 1=2", "AT=:80 PORT=80: ./a=b/1=2"),
            (
                r#"s $PORT "-p$PORT" ${PORT}0 {port}"#,
                "PORT=80: s/80/-p80/800/80",
            ),
            (
                r#"s '$PORT' \$PORT $PORTS "'$PORT'""#,
                "PORT=80: s/$PORT/$PORT/$PORTS/'80'",
            ),
            ("PORT=7 s $PORT", "PORT=7 PORT=7: s/7"),
            ("PORT=$PORT s", "PORT=80 PORT=80: s"),
            (
                r#"s 'a|b' "c > d" \; é?a&b;c # it's > x"#,
                "PORT=80: s/a|b/c > d/;/é?a&b;c",
            ),
            (
                r#"nginx -g 'daemon off;' "\"" \'"#,
                "PORT=80: nginx/-g/daemon off;/\"/'",
            ),
        ] {
            assert_eq!(started(text), expected, "{text}");
        }
    }

    #[test]
    fn what_needs_a_shell_is_told_how_to_get_one() {
        for text in [
            "a | b", "a|b", "a >log", "a 2>&1", "a <'in'", "a && b", "a&&b", "a; b", "a &", "a#b|c",
        ] {
            let error = text.parse::<Program>().unwrap_err();
            let (_, remedy) = error.split_once("write: ").expect(&error);
            assert_eq!(remedy.parse::<Program>().unwrap().words, ["sh", "-c", text]);
        }
        for text in ["", " A=1 ", "'open"] {
            assert!(text.parse::<Program>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_port_is_wanted_only_where_it_is_named() {
        let names = |text: &str| text.parse::<Program>().unwrap().names_a_port();
        assert!(
            ["a $PORT", "P={port} a", "sh -c 'a ${PORT}'"]
                .into_iter()
                .all(names)
        );
        assert!(!names("a PORT $PORTS"));
    }
}
