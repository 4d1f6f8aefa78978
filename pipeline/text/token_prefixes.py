"""How providers' tokens begin, in lower case. Most come from their rules in the Kingfisher scanner (Apache-2.0)."""

TOKEN_PREFIXES = (
    "aik_ci_", "aik_secret_", "api_live", "apify_api_", "apk_", "aq.ab8", "astracs:", "atat",
    "bbdc-", "bkaa_", "bkaj_", "bkua_", "ccdb1_", "ccipat_", "cciprj_", "cfat_", "cfut_", "clojars_", "cnvca", "cog_",
    "csa_", "csk-", "dckr_oat_", "dckr_pat_", "ddo_", "ddp_", "doo_v1_", "dor_v1_", "dp.pt.", "dp.st.", "dt0c01.",
    "duffel_live_", "duffel_test_", "dvc_server_", "essu_", "eyjrijoi", "figd_", "fio-u-", "flwseck", "fm2_", "fo1_",
    "glagent-", "glc_", "glcbt-", "gldt-", "glffct-", "glft-", "glimt-", "gloas-", "glptt-", "glrt-", "glsa_",
    "glsoat-", "gr1348941", "hrku-", "hvb.", "ico-", "ion_", "lip_", "llx-", "lsv2_", "mdb_sa_sk_",
    "mercury_production_", "mergify_application_key_", "mlsn.", "napi_", "nfp_", "nrak-", "nvapi-", "nyk_", "ops_eyj",
    "os_v2_", "p8e-", "packagist_", "pcsk_", "pdl_live_", "persona_production_", "phx_", "pina_", "pmak-", "pmat-",
    "pnu_", "polar_at_", "polar_oat_", "polar_pat_", "prf_", "pscale_", "pul-", "ramp_sec_", "rdme_", "re_", "rnd_",
    "rootly_", "rpa_", "rubygems_", "s-s4t2", "samsara_api_", "sgp_", "sha256~", "shippo_", "shpca_", "shppa_",
    "shpss_", "sk_car_", "sm_aat_", "sm_pat_", "sm_sat_", "sntrys_", "sntryu_", "sq0atp-", "sq0csp-", "sqa_", "sqp_",
    "squ_", "swmkey-", "swmtkn-", "tgp_v1_", "tk-us-", "tskey-", "tss_", "tvly-", "ucat_", "unkey_", "vca_", "vci_",
    "vck_", "vcp_", "vcr_", "vtwn_", "waka_", "wandb_v1_", "xai-",
    "sbp_", "xkeysib-", "xnd_", "xoxe-", "zpka_",
)  # fmt: skip
