# The gateway alone, for a project that is mounted or copied into /project. See docs/deploying.md.
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
RUN apk add --no-cache npm
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go generate ./server/graphiql
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X github.com/mainstay/mainstay/cli.release=$VERSION" -o mainstay .
RUN mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /tmp
COPY --from=build --chown=65532:65532 /empty /project
COPY --from=build /source/mainstay /usr/local/bin/
USER 65532:65532
WORKDIR /project
EXPOSE 8080 9090
ENTRYPOINT ["/usr/local/bin/mainstay"]
CMD ["serve"]
