# The repository's builder fills in the hash of the double's own archive.
apiVersion: ate.dev/v1alpha1
kind: SandboxConfig
metadata: {name: gvisor-default}
spec:
  sandboxClass: gvisor
  pauseImage: localhost/pause@sha256:0
  assets:
    amd64: {gvisor: {url: "gs://double/gvisor.tar", sha256: ARCHIVE_SHA256}}
    arm64: {gvisor: {url: "gs://double/gvisor.tar", sha256: ARCHIVE_SHA256}}
