# The image for the Job that runs `regraft crossplane adopt`. See docs/guides/adopt.md.
FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package regraft --bin regraft

FROM debian:bookworm-slim
COPY --from=build /source/target/release/regraft /usr/local/bin/regraft
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["regraft"]
