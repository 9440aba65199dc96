# docs/install.md says how to build and run these targets, with or without base images.

FROM rust:1.95-bookworm AS compile
WORKDIR /source
COPY . .
RUN cargo build --release --locked && container/rootfs target/release/cordon /rootfs

FROM scratch AS rootfs
COPY --from=compile /rootfs /

FROM nvidia/cuda:12.8.1-devel-ubuntu24.04 AS compile-cuda
COPY --from=rust:1.95-bookworm /usr/local/rustup /usr/local/rustup
COPY --from=rust:1.95-bookworm /usr/local/cargo /usr/local/cargo
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH
# No GPU can be asked during a build. The image uses only cards of this kind: 80 for an A100, 90 for an H100.
ARG CUDA_COMPUTE_CAP=80
WORKDIR /source
COPY . .
RUN cargo build --release --locked --features cuda

FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04 AS cuda
COPY --from=compile-cuda /source/target/release/cordon /usr/local/bin/
RUN install -d -m 1777 /data
ENV CORDON_HOME=/data
USER 65532:65532
VOLUME /data
WORKDIR /work
ENTRYPOINT ["/usr/local/bin/cordon"]
CMD ["audit"]

FROM scratch AS cpu
COPY --from=rootfs / /
ENV CORDON_HOME=/data PATH=/usr/local/bin
USER 65532:65532
VOLUME /data
WORKDIR /work
ENTRYPOINT ["/usr/local/bin/cordon"]
CMD ["audit"]
