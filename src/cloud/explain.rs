//! Why a request failed, in words that say what to do.
//!
//! The body of an error can repeat the access key and the session token, so only its code is shown.

use std::error::Error as _;
use std::io::{self, ErrorKind};

use object_store::Error;

pub fn explain(error: &Error, permission: &str) -> io::Error {
    let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
    // A read that is resumed has its error inside another.
    let innermost = causes().filter_map(|cause| cause.downcast_ref()).last().unwrap_or(error);
    let text = error.to_string();
    let code =
        text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map_or("", |(code, _)| code);
    let (kind, reason) = match (innermost, code) {
        (Error::Precondition { .. }, _) | (_, "NoSuchKey") => {
            return ErrorKind::StaleNetworkFileHandle.into();
        }
        (Error::NotSupported { source }, _) => (ErrorKind::InvalidInput, source.to_string()),
        (_, "InvalidObjectState") => {
            (ErrorKind::Other, "the object is in an archive storage class; restore it first".into())
        }
        (_, "NoSuchBucket") => (ErrorKind::NotFound, "there is no such bucket".into()),
        (_, "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken") => {
            (ErrorKind::PermissionDenied, format!("the AWS credentials are refused ({code})"))
        }
        (Error::PermissionDenied { .. } | Error::Unauthenticated { .. }, _) | (_, "AccessDenied") => (
            ErrorKind::PermissionDenied,
            format!(
                "access is denied; the AWS credentials must be valid, and have the permission {permission}"
            ),
        ),
        _ if code == "AuthorizationHeaderMalformed" || text.contains("redirect without LOCATION") => {
            (ErrorKind::Other, "the bucket is in another region; set AWS_REGION".into())
        }
        (_, "") => {
            let cause = causes().last().map_or(text.clone(), ToString::to_string);
            let status = cause.split_once("status code: ").and_then(|(_, rest)| rest.split(':').next());
            (
                ErrorKind::Other,
                status.map_or(format!("the request to S3 failed: {cause}"), |status| {
                    format!("S3 answers {status}")
                }),
            )
        }
        _ => (ErrorKind::Other, format!("S3 answers {code}")),
    };
    io::Error::new(kind, reason)
}
