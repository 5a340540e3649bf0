//! Bytes to text, or the reason why they are none.

/// Why a file has no text.
#[derive(Debug)]
pub struct NoText {
    pub cause: String,
    /// What can be made out of it. Nothing if it was not read.
    pub gist: Option<String>,
}

impl NoText {
    pub fn unread(cause: String) -> Self {
        Self { cause, gist: None }
    }
}

/// A source file. Where lines end in CR alone, the engines see one line, and a first comment hides all the code.
pub fn decode_source(bytes: Vec<u8>) -> Result<String, NoText> {
    let text = decode(bytes)?;
    if text.contains('\n') || !text.trim_end().contains('\r') {
        return Ok(text);
    }
    let cause = "its lines end in CR alone; save it with LF or CRLF".to_owned();
    Err(NoText { cause, gist: Some(text.replace('\r', "\n")) })
}

fn decode(bytes: Vec<u8>) -> Result<String, NoText> {
    // Without its zeros, a wide encoding shows all that is ASCII.
    let other =
        |cause: String, bytes: &[u8]| NoText { cause, gist: Some(String::from_utf8_lossy(bytes).replace('\0', "")) };
    let wide = |name: &str| Err(other(format!("it is {name}; save it as UTF-8"), &bytes));
    match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] | [1..128, 0, 0, 0, 1..128, 0, 0, 0, ..] => wide("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..128, 0, 1..128, 0, ..] | [0, 1..128, 0, 1..128, ..] => wide("UTF-16"),
        _ => String::from_utf8(bytes).map_err(|error| {
            let (bytes, valid) = (error.as_bytes(), error.utf8_error().valid_up_to());
            let line = bytes[..valid].split(|byte| *byte == b'\n').count();
            match bytes.iter().any(|byte| *byte < b'\t') {
                true => other("it is binary, not UTF-8 text; rename or remove it".to_owned(), &[]),
                false => other(
                    format!("line {line} is not UTF-8 (perhaps Latin-1 or Windows-1252); save it as UTF-8"),
                    bytes,
                ),
            }
        }),
    }
}

/// The same, but UTF-16 with its mark is read too, and no mark is kept. PowerShell saves redirected output so.
pub fn decode_redirected(bytes: Vec<u8>) -> Result<String, String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>())
            .map_err(|_| "it is damaged UTF-16; save it again, as UTF-8".to_owned())
    };
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] if !rest.starts_with(&[0, 0]) => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => decode(rest.to_vec()).map_err(|it| it.cause),
        _ => decode(bytes).map_err(|it| it.cause),
    }
}
