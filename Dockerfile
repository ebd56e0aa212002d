# One image for every part of tvm-repro, and for its container sandboxes.
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}

# g++ links the libraries that reporters' scripts export.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates g++ git libseccomp2 python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home tvm-repro \
    && install -d -o tvm-repro -g tvm-repro /files /cache

# pip and uv then trust what the system trusts, such as a company's own certificate authority.
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    REQUESTS_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt \
    TVM_REPRO_FILES_URL=/files \
    TVM_REPRO_CACHE=/cache

COPY requirements.txt /src/
RUN python3 -m venv /opt/venv \
    && pip install --no-cache-dir --require-hashes -r /src/requirements.txt
COPY . /src/
RUN pip install --no-cache-dir --no-deps /src

USER tvm-repro
WORKDIR /home/tvm-repro
ENTRYPOINT ["tvm-repro"]
