//! The names of the options that only URLs use.
//!
//! A folder accepts and ignores them, so that one set of options serves for every location. They are
//! listed here because a build without the feature `remote` has no client to ask.

use crate::error::{Error, Result};

const PREFIXES: [&str; 5] = ["", "aws_", "azure_", "azure_storage_", "google_"];
const OWN: &str = "connection_string profile";
const OBJECT_STORE: &str = "
    access_key access_key_id account_key account_name allow_http allow_invalid_certificates
    application_credentials authority_host authority_id base_url bearer_token bucket bucket_name
    checksum_algorithm client_id client_secret conditional_put connect_timeout
    container_authorization_token_file container_credentials_full_uri
    container_credentials_relative_uri container_name copy_if_not_exists credential_type
    default_content_type default_region disable_bulk_delete disable_system_certificates
    disable_tagging encryption_key endpoint endpoint_url endpoint_url_s3 endpoint_url_sts
    fabric_cluster_identifier fabric_session_token fabric_token_service_url fabric_workload_host
    federated_token_file http1_only http2_keep_alive_interval http2_keep_alive_timeout
    http2_keep_alive_while_idle http2_max_frame_size http2_only identity_endpoint imdsv1_fallback
    master_key metadata_endpoint msi_endpoint msi_resource_id object_id pool_idle_timeout
    pool_max_idle_per_host proxy_ca_certificate proxy_excludes proxy_url randomize_addresses
    read_timeout region request_payer role_arn role_session_name s3_express sas_key sas_token
    secret_access_key server_side_encryption service_account service_account_key
    service_account_path session_token skip_signature sse_bucket_key_enabled
    sse_customer_key_base64 sse_kms_key_id tenant_id timeout token unsigned_payload use_azure_cli
    use_emulator use_fabric_endpoint user_agent virtual_hosted_style_request web_identity_token_file";

/// Refuses an option that no kind of URL has.
pub(crate) fn check(options: &[(String, String)]) -> Result<()> {
    let is_listed = |name| OWN.split(' ').chain(OBJECT_STORE.split_whitespace()).any(|n| n == name);
    let is_known = |name| PREFIXES.iter().filter_map(|p| str::strip_prefix(name, p)).any(is_listed);
    match options.iter().find(|(name, _)| !is_known(name)) {
        Some((name, _)) => Err(Error::Option(format!("there is no option {name:?}"))),
        None => Ok(()),
    }
}

#[cfg(all(test, feature = "remote"))]
mod tests {
    use object_store::aws::AmazonS3ConfigKey;
    use object_store::azure::AzureConfigKey;
    use object_store::gcp::GoogleConfigKey;

    #[test]
    fn every_listed_name_is_known_to_a_client() {
        for name in super::OBJECT_STORE.split_whitespace() {
            let is_known = format!("aws_{name}").parse::<AmazonS3ConfigKey>().is_ok()
                || name.parse::<AzureConfigKey>().is_ok()
                || name.parse::<GoogleConfigKey>().is_ok();
            assert!(is_known, "{name}");
        }
    }
}
