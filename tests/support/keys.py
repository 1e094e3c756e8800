"""Keys and certificates for the gateway and its clients."""

import subprocess


def make_keys(folder):
    """Fills the folder with NAME.key and NAME.pem, and gives it."""

    def make(name, subject, signer=None, alternative=None):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-nodes", "-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"] if signer else []
        command += ["-addext", f"subjectAltName={alternative}"] if alternative else []
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("ca", "/CN=ca")
    make("node", "/CN=node", "ca", "IP:127.0.0.1")
    make("scheduler", "/O=site/CN=scheduler", "ca")
    make("portal", "/CN=any", "ca", "DNS:Portal.example")
    make("unlisted", "/O=other/CN=scheduler", "ca")
    make("self-signed", "/O=site/CN=scheduler")
    return folder
