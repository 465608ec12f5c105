//! The connection to S3, as the `AWS_*` environment variables describe it.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{Certificate, ClientOptions, RetryConfig};

/// For one request, with its body. A read that takes longer is resumed.
const TIMEOUT: Duration = Duration::from_secs(120);

pub type Variables = BTreeMap<String, String>;

/// An empty variable is one that is not set.
pub fn variables() -> Variables {
    let text = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    text.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()).collect()
}

pub fn store(bucket: &str, variables: &Variables) -> io::Result<AmazonS3> {
    check_credentials(variables)?;
    if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    {
        return Err(io::Error::other("that is not the name of a bucket"));
    }
    let endpoint = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]
        .iter()
        .find_map(|name| variables.get(*name));
    let is_plain = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
    if endpoint.is_some_and(|endpoint| !is_plain && !endpoint.starts_with("https://")) {
        return Err(io::Error::other("AWS_ENDPOINT_URL must start with https:// or http://"));
    }
    let mut client = ClientOptions::new().with_allow_http(is_plain).with_timeout(TIMEOUT);
    if is_plain {
        // Reading the system's certificates takes longer than a small check.
        client = client.with_no_system_certificates(!variables.contains_key("AWS_ROLE_ARN"));
    } else if let Some(path) = variables.get("AWS_CA_BUNDLE") {
        let bundle =
            std::fs::read(path).and_then(|pem| Certificate::from_pem_bundle(&pem).map_err(io::Error::other));
        let bundle = bundle.map_err(|error| io::Error::other(format!("AWS_CA_BUNDLE: {error}")))?;
        client = bundle.into_iter().fold(client, ClientOptions::with_root_certificate);
    }
    let mut retry = RetryConfig::default();
    if let Some(attempts) = variables.get("AWS_MAX_ATTEMPTS") {
        let retries = attempts.parse::<usize>().ok().and_then(|attempts| attempts.checked_sub(1));
        retry.max_retries = retries.ok_or_else(|| io::Error::other("AWS_MAX_ATTEMPTS must be 1 or more"))?;
    }
    let builder = AmazonS3Builder::new().with_client_options(client).with_retry(retry);
    let known = variables.iter().filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value)));
    let builder = known.fold(builder, |builder, (key, value)| builder.with_config(key, value));
    builder.with_bucket_name(bucket).build().map_err(io::Error::other)
}

/// Without these, the library would ask the instance metadata service unbidden.
pub fn check_credentials(variables: &Variables) -> io::Result<()> {
    const SOURCES: [&[&str]; 4] = [
        &["AWS_ACCESS_KEY_ID"],
        &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
        &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
        &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    ];
    let is = |name: &str, value: &str| variables.get(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    if SOURCES.iter().any(|names| names.iter().all(|name| variables.contains_key(*name)))
        || is("AWS_EC2_METADATA_DISABLED", "false")
        || is("AWS_SKIP_SIGNATURE", "true")
    {
        return Ok(());
    }
    let how = if variables.contains_key("AWS_PROFILE") {
        r#"profiles are not read, so first run: eval "$(aws configure export-credentials --format env)""#
    } else {
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_EC2_METADATA_DISABLED=false for this machine's role"
    };
    Err(io::Error::other(format!("there are no AWS credentials; {how}")))
}
