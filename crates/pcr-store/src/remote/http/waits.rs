//! How long a server asks its clients to wait.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};
use reqsign_core::time::Timestamp;

/// Longer than any outage that is waited out, and short enough to add to a time.
const MAX_SECONDS: f64 = 1e9;

/// The wait that `Retry-After` or `RateLimit` asks for. A success may ask for one too, when it
/// has used up a quota.
pub fn asked(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let is_failure = status.is_client_error() || status.is_server_error();
    let quotas = quotas(headers);
    let used_up = quotas.iter().filter(|(left, _)| *left == Some(0)).map(|quota| quota.1).max();
    let soonest = quotas.iter().map(|quota| quota.1).min();
    let retry_after = retry_after(headers).filter(|_| is_failure);
    retry_after.max(used_up).or(soonest.filter(|_| status == StatusCode::TOO_MANY_REQUESTS))
}

/// It holds seconds or a date. A date is compared with the server's own clock, if that is given.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| Some(Timestamp::parse_rfc2822(text(headers, name)?).ok()?.as_system_time());
    seconds(text(headers, "retry-after")?).or_else(|| {
        date("retry-after")?.duration_since(date("date").unwrap_or_else(SystemTime::now)).ok()
    })
}

/// The requests that are left of each quota, and the time until it is reset.
///
/// Today's form is `RateLimit: "name";r=0;t=55`. Earlier drafts of the standard had
/// `RateLimit: limit=9, remaining=0, reset=55`, and before that a header for each number.
fn quotas(headers: &HeaderMap) -> Vec<(Option<u64>, Duration)> {
    let quota = |left: Option<&str>, reset: Option<&str>| {
        Some((left.and_then(|left| left.trim().parse().ok()), seconds(reset?)?))
    };
    let mut found =
        vec![quota(text(headers, "ratelimit-remaining"), text(headers, "ratelimit-reset"))];
    for line in headers.get_all("ratelimit").iter().filter_map(|line| line.to_str().ok()) {
        found.push(quota(parameter(line, "remaining"), parameter(line, "reset")));
        found.extend(line.split(',').map(|item| quota(parameter(item, "r"), parameter(item, "t"))));
    }
    found.into_iter().flatten().collect()
}

fn parameter<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split([';', ',']).find_map(|part| part.trim().strip_prefix(name)?.strip_prefix('='))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.trim().parse().ok().filter(|seconds: &f64| *seconds >= 0.0)?;
    Some(Duration::from_secs_f64(seconds.min(MAX_SECONDS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_asking_for_a_wait_is_read() {
        let date = ("date", "Wed, 21 Oct 2015 07:28:00 GMT");
        for (status, headers, seconds) in [
            (503, &[("retry-after", "120")][..], Some(120)),
            (503, &[date, ("retry-after", "Wed, 21 Oct 2015 07:29:30 GMT")], Some(90)),
            (503, &[("retry-after", date.1)], None),
            (503, &[("retry-after", "soon")], None),
            (503, &[("retry-after", "-1")], None),
            (503, &[("retry-after", "1e99")], Some(1_000_000_000)),
            (200, &[("retry-after", "120")], None),
            (429, &[("ratelimit", "\"resolvers\";r=0;t=271")], Some(271)),
            (429, &[("ratelimit", "\"day\";r=7;t=9000, \"burst\";r=0;t=2")], Some(2)),
            (429, &[("ratelimit", "\"api\";r=3;t=40")], Some(40)),
            (429, &[("ratelimit", "\"api\";r=3;t=40"), ("retry-after", "5")], Some(5)),
            (429, &[("ratelimit", "limit=9, remaining=0, reset=55")], Some(55)),
            (429, &[("ratelimit-reset", "8")], Some(8)),
            (302, &[("ratelimit", "\"resolvers\";r=0;t=30")], Some(30)),
            (503, &[("ratelimit", "\"resolvers\";r=2999;t=30")], None),
        ] {
            let map = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
            let wait = asked(StatusCode::from_u16(status).unwrap(), &map.collect());
            assert_eq!(wait, seconds.map(Duration::from_secs), "{status} {headers:?}");
        }
    }
}
