//! The pool of connections, set up from the client options of `object_store`.
//!
//! That crate's own client follows redirects unseen, passing on the URL and a session token, and
//! cannot be built without system certificates.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use object_store::ClientConfigKey as Key;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, redirect};

use crate::error::{Error, Result};
use crate::options::flag;
use crate::remote::fault::innermost;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A machine's metadata service is next door, or absent.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Connections {
    pub client: Client,
    /// False if there are no certificates to check a server's with.
    pub can_verify: bool,
    /// Whether a redirect may lead from https to http.
    pub allow_http: bool,
}

impl Connections {
    /// Of two options with one key, the first counts.
    pub fn new(options: &[(Key, String)], timeout: Duration) -> Result<Self> {
        let options = Options(options);
        let allow_http = options.flag(Key::AllowHttp)?.unwrap_or(false);
        let own_roots = match options.text(Key::ProxyCaCertificate) {
            Some(pem) => vec![Certificate::from_pem(pem.as_bytes()).map_err(unusable)?],
            None => Vec::new(),
        };
        if options.flag(Key::NoSystemCertificates)? != Some(true)
            && let Ok(client) = options.builder(timeout)?.tls_certs_merge(own_roots.clone()).build()
        {
            return Ok(Self { client, can_verify: true, allow_http });
        }
        let can_verify =
            !own_roots.is_empty() || options.flag(Key::AllowInvalidCertificates)? == Some(true);
        let client = options.builder(timeout)?.tls_certs_only(own_roots).build();
        Ok(Self { client: client.map_err(unusable)?, can_verify, allow_http })
    }

    /// For the machine's own metadata service, which no proxy can reach.
    pub fn to_metadata() -> Result<Self> {
        let builder = base().no_proxy().connect_timeout(METADATA_CONNECT_TIMEOUT);
        let client = builder.tls_certs_only([]).build().map_err(unusable)?;
        Ok(Self { client, can_verify: false, allow_http: true })
    }
}

fn base() -> ClientBuilder {
    // It fails only if the program has chosen a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum ciphers, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Another crate of the program may turn on decompression, which would change lengths.
    let builder = Client::builder().no_gzip().no_brotli().no_zstd().no_deflate();
    builder
        .redirect(redirect::Policy::none())
        .user_agent(concat!("pcr/", env!("CARGO_PKG_VERSION")))
}

fn unusable(cause: reqwest::Error) -> Error {
    Error::Option(format!("cannot set up a client: {}", innermost(&cause.without_url())))
}

struct Options<'a>(&'a [(Key, String)]);

impl Options<'_> {
    fn builder(&self, timeout: Duration) -> Result<ClientBuilder> {
        // It must end before `timeout` does, so that a wrong address is not taken for silence.
        let connect_timeout = CONNECT_TIMEOUT.min(timeout.mul_f32(0.9));
        let mut builder = base()
            .connect_timeout(self.time(Key::ConnectTimeout)?.unwrap_or(connect_timeout))
            .tls_danger_accept_invalid_certs(
                self.flag(Key::AllowInvalidCertificates)? == Some(true),
            )
            .http2_keep_alive_interval(self.time(Key::Http2KeepAliveInterval)?)
            .http2_keep_alive_while_idle(self.flag(Key::Http2KeepAliveWhileIdle)? == Some(true))
            .http2_max_frame_size(self.count(Key::Http2MaxFrameSize)?);
        // Many connections are faster than the one that HTTP/2 would share.
        if self.flag(Key::Http2Only)? == Some(true) {
            builder = builder.http2_prior_knowledge();
        } else if self.flag(Key::Http1Only)? != Some(false) {
            builder = builder.http1_only();
        }
        if let Some(url) = self.text(Key::ProxyUrl) {
            let excludes = self.text(Key::ProxyExcludes).and_then(NoProxy::from_string);
            builder = builder.proxy(Proxy::all(url).map_err(unusable)?.no_proxy(excludes));
        }
        if let Some(agent) = self.text(Key::UserAgent) {
            builder = builder.user_agent(agent);
        }
        if let Some(time) = self.time(Key::ReadTimeout)? {
            builder = builder.read_timeout(time);
        }
        if let Some(time) = self.time(Key::PoolIdleTimeout)? {
            builder = builder.pool_idle_timeout(time);
        }
        if let Some(time) = self.time(Key::Http2KeepAliveTimeout)? {
            builder = builder.http2_keep_alive_timeout(time);
        }
        if let Some(count) = self.count(Key::PoolMaxIdlePerHost)? {
            builder = builder.pool_max_idle_per_host(count as usize);
        }
        if self.flag(Key::RandomizeAddresses)? != Some(false) {
            builder = builder.dns_resolver(ShufflingResolver);
        }
        Ok(builder)
    }

    fn text(&self, key: Key) -> Option<&str> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| value.as_str())
    }

    fn flag(&self, key: Key) -> Result<Option<bool>> {
        self.parsed(key, "true or false", flag)
    }

    fn time(&self, key: Key) -> Result<Option<Duration>> {
        self.parsed(key, "a time such as 5s", |text| humantime::parse_duration(text).ok())
    }

    fn count(&self, key: Key) -> Result<Option<u32>> {
        self.parsed(key, "a count", |text| text.parse().ok())
    }

    fn parsed<T>(&self, key: Key, wanted: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
        let refuse = |text| Error::Option(format!("{} is {text:?}; give {wanted}", key.as_ref()));
        self.text(key).map(|text| parse(text).ok_or_else(|| refuse(text))).transpose()
    }
}

/// Spreads connections over all of a host's addresses, since each of S3's has its own limit.
struct ShufflingResolver;

impl Resolve for ShufflingResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let mut found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let order = RandomState::new();
            found.sort_by_key(|address| order.hash_one(address));
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}
