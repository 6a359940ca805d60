# From the repository's root: docker build -f ops/Dockerfile --build-arg GAME=systems -t arena .
FROM rust:1.95-bookworm AS build
ARG GAME=systems
WORKDIR /source
COPY . .
RUN cargo install --locked --path host --root /usr/local && tickwright build "$GAME" --out /game

FROM debian:bookworm-slim
RUN useradd --create-home --uid 1000 game
COPY --from=build /usr/local/bin/tickwright /usr/local/bin/
COPY --from=build /game /game
USER 1000
EXPOSE 7710 7711 7711/udp
# With no shell in between, so that SIGTERM reaches the host and drains it.
ENTRYPOINT ["tickwright", "run", "/game", "--listen", "0.0.0.0:7711", "--json"]
