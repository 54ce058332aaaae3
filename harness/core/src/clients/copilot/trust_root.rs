//! With no certificate to trust, Copilot makes no request, even in plain HTTP.

/// It is self-signed, for `nobody.invalid`, and its key was never kept.
pub const CERTIFICATE: &str = "\
-----BEGIN CERTIFICATE-----
MIIBiTCCAS+gAwIBAgIUEzQ+Gn2AEb2bcfxN5Cdyv01zTekwCgYIKoZIzj0EAwIw
GTEXMBUGA1UEAwwObm9ib2R5LmludmFsaWQwIBcNMjYxMjMxMDYwMjQ0WhgPMjEy
NjEyMDcwNjAyNDRaMBkxFzAVBgNVBAMMDm5vYm9keS5pbnZhbGlkMFkwEwYHKoZI
zj0CAQYIKoZIzj0DAQcDQgAEDnZigXvaMyKBBcOfFWianUorzsVpztGW2ZijqKjj
y5/AK3NPwitijUQ0GBNTUAni7MhtKVYAK2wYAm+RTBI7r6NTMFEwHQYDVR0OBBYE
FDbZwqj6gfibkGZLNL6KAYjYjur5MB8GA1UdIwQYMBaAFDbZwqj6gfibkGZLNL6K
AYjYjur5MA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSAAwRQIhAOSx0ktL
suR6D+zYSAygWxmoTja7QEh/FqxaBS11zeFHAiBO/+BjLfchBkMk2D/Kbmb+kyeY
6CnLAd57ztO41HPgzw==
-----END CERTIFICATE-----
";
