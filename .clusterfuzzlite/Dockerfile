FROM gcr.io/oss-fuzz-base/base-builder-rust
COPY . $SRC/lockstep
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/lockstep
