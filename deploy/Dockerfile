# From the repository's root: docker build -f deploy/Dockerfile -t varve .
# The newest LTS, which the tests run on beside Node 20.
ARG NODE_VERSION=26

# The full image has the C++ compiler that the checksum addon needs.
FROM node:${NODE_VERSION} AS build
WORKDIR /opt/varve
COPY . .
# `npm ci` also builds.
RUN npm ci && npm prune --omit=dev --ignore-scripts && chmod +x dist/cli/main.js

FROM node:${NODE_VERSION}-slim
COPY --from=build /opt/varve/node_modules /opt/varve/node_modules
COPY --from=build /opt/varve/dist /opt/varve/dist
COPY --from=build /opt/varve/package.json /opt/varve/LICENSE /opt/varve/deploy/healthcheck.js /opt/varve/
RUN ln -s /opt/varve/dist/cli/main.js /usr/local/bin/varve && install -d -o 1000 -g 1000 -m 700 /data

# With this host the broker starts only if it is given --advertise, and sign-in or --allow-anonymous.
ENV VARVE_DATA_DIR=/data VARVE_HOST=0.0.0.0
# The image's user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 9092 9644
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["node", "/opt/varve/healthcheck.js"]
ENTRYPOINT ["varve"]
CMD ["serve"]
