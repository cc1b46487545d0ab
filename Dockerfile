# A worker, or any other command: see docs/install.md. Temporal's native module needs glibc, so not Alpine.
FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm pack --loglevel=warn

# The packed files, with the dependencies at the versions that were tested.
WORKDIR /opt/bullpen
RUN tar -xzf /src/bullpen-*.tgz --strip-components=1 \
  && cp /src/package-lock.json . \
  && npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
# Temporal's native client reads the system's certificates. As process 1, Node would ignore a SIGTERM that a command
# does not handle, and would reap no orphan, so tini takes that place.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/bullpen /opt/bullpen
RUN ln -s /opt/bullpen/bin/bullpen.js /usr/local/bin/bullpen \
  && install -d -o 1000 -g 1000 /desk
# The image's user "node", by number so that Kubernetes can see that it is not root.
USER 1000:1000
WORKDIR /desk
# Without TEMPORAL_ADDRESS it must fail, and not fetch a server that no other worker would share.
ENV BULLPEN_SDK_DOWNLOAD=off
ENTRYPOINT ["tini", "--", "bullpen"]
CMD ["worker"]
