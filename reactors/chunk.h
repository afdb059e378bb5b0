// Chunk: received bytes in a buffer lent from a pool.
//
// Dropping it gives the buffer back. It may be kept past its socket and its
// runtime, and dropped on any thread. It holds a whole buffer (up to 128 KiB)
// however few its bytes, so copy out what must be kept for long.

#ifndef POLLEN_REACTORS_CHUNK_H_
#define POLLEN_REACTORS_CHUNK_H_

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

namespace pollen {

class Chunk {
 public:
  // The buffer, as its lender knows it.
  class Loan {
   public:
    virtual void Return() noexcept = 0;

   protected:
    ~Loan() = default;
  };

  Chunk() = default;
  Chunk(std::string_view bytes, Loan& loan) : bytes_(bytes), loan_(&loan) {}

  Chunk(Chunk&& other) noexcept
      : bytes_(std::exchange(other.bytes_, {})),
        loan_(std::move(other.loan_)) {}
  Chunk& operator=(Chunk&& other) noexcept {
    bytes_ = std::exchange(other.bytes_, {});
    loan_ = std::move(other.loan_);
    return *this;
  }

  std::string_view view() const { return bytes_; }
  const char* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }

 private:
  struct Returner {
    void operator()(Loan* loan) const { loan->Return(); }
  };

  std::string_view bytes_;
  std::unique_ptr<Loan, Returner> loan_;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_CHUNK_H_
