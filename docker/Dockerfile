# From the top of the checkout: docker build -f docker/Dockerfile -t clickodds .
# Debian 12's librdkafka cannot log in to Kafka 4 with SCRAM, which needs 2.6.1 or later.
ARG BASE=debian:13-slim

FROM ${BASE} AS build
COPY . /src
RUN /src/dev package

FROM ${BASE}
# The package brings the libraries that the program needs. curl is for the health check.
COPY --from=build /src/build-package/*.deb /tmp/
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      /tmp/*.deb ca-certificates curl \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
 && useradd --uid 7600 --user-group --no-create-home --shell /usr/sbin/nologin clickodds \
 && install -d -o clickodds -g clickodds /var/lib/clickodds

# A number, so that Kubernetes can tell that it is not root.
USER 7600:7600
VOLUME /var/lib/clickodds
EXPOSE 7600 7601
# On these addresses the daemon starts only with a token, or with --allow-unauthenticated.
ENV CLICKODDS_EVENTS=0.0.0.0:7600 CLICKODDS_HTTP=0.0.0.0:7601
# A variable and not a flag, so that a replica leaves it alone and another variable can change it.
ENV CLICKODDS_DATA_DIR=/var/lib/clickodds

# Alive, not ready: a new model is not ready until it has been sent some clicks.
HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
  CMD curl -fsSk --noproxy '*' \
    "http${CLICKODDS_TLS_CERT:+s}://127.0.0.1:${CLICKODDS_HTTP##*:}/healthz" || exit 1

ENTRYPOINT ["clickodds"]
CMD ["serve"]
