//! Why a request was not answered. It leaves a handler as plain text, which the API turns into JSON and the UI into a
//! page, as they do with axum's own refusals.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::error::Error;

pub type Answer<T> = Result<T, Failure>;

pub struct Failure {
    pub status: StatusCode,
    pub message: String,
    /// For the server's log alone.
    cause: Option<Cause>,
}

#[derive(Clone)]
pub struct Cause(pub String);

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), cause: None }
    }

    pub fn internal(status: StatusCode, cause: impl ToString) -> Self {
        let cause = Some(Cause(cause.to_string()));
        Self { cause, ..Self::new(status, "the server could not do this; its log says why") }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Usage(_) | Error::UnknownRule(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Missing(_) => StatusCode::NOT_FOUND,
            Error::Taken(_) => StatusCode::CONFLICT,
            Error::Busy(_) => StatusCode::TOO_MANY_REQUESTS,
            _ => return Self::internal(StatusCode::INTERNAL_SERVER_ERROR, error),
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, self.cause.map(axum::Extension), self.message).into_response()
    }
}

/// Gives an error that is plain text, or empty, the body that `dress` makes of its message.
pub async fn dressed(response: Response, dress: impl FnOnce(StatusCode, &str) -> Response) -> Response {
    const MAX_MESSAGE_BYTES: usize = 64 << 10;
    let is_plain = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if response.status().as_u16() < 400 || !is_plain {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_MESSAGE_BYTES).await.unwrap_or_default();
    let message =
        str::from_utf8(&text).ok().filter(|text| !text.is_empty()).or(head.status.canonical_reason());
    let (new_head, body) = dress(head.status, message.unwrap_or_default()).into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.extend(new_head.headers);
    Response::from_parts(head, body)
}
