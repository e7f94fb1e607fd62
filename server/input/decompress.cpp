#include "server/input/decompress.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <new>
#include <vector>

#include "core/base/failure.hpp"
#include "proto/datasets/encoding.hpp"

namespace clickodds {
namespace {

struct DecodeStep {
  std::size_t consumed;
  std::size_t produced;
  bool frame_ended;
};

class GzipCodec {
 public:
  static constexpr std::string_view name = "gzip";

  GzipCodec() {
    constexpr int expect_gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + expect_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  GzipCodec(const GzipCodec&) = delete;
  GzipCodec& operator=(const GzipCodec&) = delete;
  ~GzipCodec() { inflateEnd(&stream_); }

  DecodeStep step(std::span<const char> in, std::span<char> out) {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw Failure("the gzip data is damaged: {}", stream_.msg ? stream_.msg : zError(status));
    }
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == Z_STREAM_END};
  }

 private:
  z_stream stream_{};
};

class ZstdCodec {
 public:
  static constexpr std::string_view name = "zstd";

  /// Allows the 2 GiB window of `zstd --long=31`. Only as much as the data fills is ever touched.
  ZstdCodec() {
    if (!stream_) throw std::bad_alloc();
    const int widest = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax, widest);
  }

  DecodeStep step(std::span<const char> in, std::span<char> out) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t result = ZSTD_decompressStream(stream_.get(), &to, &from);
    if (ZSTD_isError(result) != 0) {
      throw Failure("cannot decompress the zstd data: {}", ZSTD_getErrorName(result));
    }
    return {from.pos, to.pos, result == 0};
  }

 private:
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(),
                                                                     ZSTD_freeDStream};
};

template <class Codec>
class Decompressor {
 public:
  static ReadBytes over(ReadBytes read) {
    return [self = std::make_shared<Decompressor>(std::move(read))](std::span<char> buffer) {
      return self->read(buffer);
    };
  }

  explicit Decompressor(ReadBytes read) : read_(std::move(read)) {}

  std::size_t read(std::span<char> buffer) {
    for (;;) {
      // Tape archives and some object stores pad a file with zeros, which start no frame.
      while (!in_frame_ && !unread_.empty() && unread_[0] == 0) unread_ = unread_.subspan(1);
      if (in_frame_ || !unread_.empty()) {  // In a frame, the codec may still hold output.
        const DecodeStep step = codec_.step(unread_, buffer);
        unread_ = unread_.subspan(step.consumed);
        in_frame_ = !step.frame_ended;
        if (step.produced > 0) return step.produced;
        if (!unread_.empty()) continue;
      }
      unread_ = std::span(input_).first(read_(input_));
      if (!unread_.empty()) continue;
      if (in_frame_) throw Failure("the {} data is cut off", Codec::name);
      return 0;
    }
  }

 private:
  ReadBytes read_;
  Codec codec_;
  std::vector<char> input_ = std::vector<char>(128 << 10);
  std::span<const char> unread_;
  bool in_frame_ = false;
};

}  // namespace

ReadBytes decompressed(ReadBytes read) {
  const std::string magic = peek_bytes(read, 4);
  if (magic.starts_with("\x1F\x8B")) return Decompressor<GzipCodec>::over(std::move(read));
  const bool skippable_frame = magic.ends_with("\x2A\x4D\x18");  // As pzstd starts with.
  if (magic == "\x28\xB5\x2F\xFD" || skippable_frame) {
    return Decompressor<ZstdCodec>::over(std::move(read));
  }
  return read;
}

}  // namespace clickodds
