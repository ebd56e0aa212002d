"""A certificate that only the tests trust."""

import subprocess


def self_signed(folder, name):
    """The files of a certificate for this host name, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ed25519", "-subj", f"/CN={name}"]
    request += ["-addext", f"subjectAltName=DNS:{name}", "-out", certificate, "-keyout", key]
    subprocess.run(request, check=True, capture_output=True)
    return certificate, key
