# The reviewer's image: JupyterLab with the notebooks, and the optcert command.
# It works offline once built. See docs/notebooks.md.

# Both bases are published for amd64 and arm64, and nothing below names either.
ARG GO_IMAGE=golang:1.26.8-bookworm
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2.9.0

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${GO_IMAGE}
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
RUN useradd --uid 1000 --user-group --create-home --shell /bin/bash reviewer \
    && install --directory --owner reviewer --group reviewer /home/reviewer /home/reviewer/optcert
ENV HOME=/home/reviewer \
    GOPATH=/home/reviewer/go \
    PATH=/home/reviewer/go/bin:/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin \
    CGO_ENABLED=0
USER 1000:1000
WORKDIR /home/reviewer/optcert
COPY --chown=1000:1000 . .

# The install step is the one that users run. The first notebook proves the kernel
# and fills Go's caches, and Figure 5 fetches MNIST. No computed result stays, so
# what a reviewer sees is computed in their container. The cache is left open to
# any user id, for "docker run --user".
RUN go mod download \
    && go install ./cmd/optcert ./cmd/optcert-lab \
    && optcert-lab install \
    && optcert-lab check notebooks/1-first-certificate.ipynb \
    && optcert figures fig05 --out /tmp/figures \
    && find ~/.cache/optcert -mindepth 1 -maxdepth 1 ! -name lab ! -name mnist -exec rm -r {} + \
    && micromamba clean --all --yes \
    && rm -r /tmp/figures \
    && chmod -R a+rX ~/.cache/optcert/mnist \
    && chmod a+rx ~/.cache \
    && chmod 1777 ~/.cache/optcert

# Jupyter's token is on. Publish the port on the host's 127.0.0.1 only.
EXPOSE 8888
CMD ["optcert-lab", "--ip", "0.0.0.0", "--no-browser"]
