// An intrusive doubly linked list: O(1) removal, and no allocation. It owns
// nothing and is not thread-safe.

#ifndef POLLEN_FUTURE_INTERNAL_LIST_H_
#define POLLEN_FUTURE_INTERNAL_LIST_H_

namespace pollen::internal {

class ListNode {
 public:
  ListNode() = default;
  ListNode(const ListNode&) = delete;
  ListNode& operator=(const ListNode&) = delete;

  bool is_linked() const { return next_ != nullptr; }

  // Requires is_linked().
  void Unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <typename>
  friend class List;

  ListNode* previous_ = nullptr;
  ListNode* next_ = nullptr;
};

// T derives from ListNode.
template <typename T>
class List {
 public:
  List() { ends_.previous_ = ends_.next_ = &ends_; }

  bool empty() const { return ends_.next_ == &ends_; }

  // Each gives null past the end.
  T* front() const { return Element(ends_.next_); }
  T* back() const { return Element(ends_.previous_); }
  T* after(const T& element) const {
    return Element(static_cast<const ListNode&>(element).next_);
  }
  T* before(const T& element) const {
    return Element(static_cast<const ListNode&>(element).previous_);
  }

  void PushBack(T& element) {
    ListNode& node = element;
    node.previous_ = ends_.previous_;
    node.next_ = &ends_;
    ends_.previous_->next_ = &node;
    ends_.previous_ = &node;
  }

  // Moves all of `other` to the back.
  void Append(List& other) { other.MoveBefore(ends_); }

  // Moves every element into the list that `position` is in.
  void MoveBefore(ListNode& position) {
    if (empty()) return;
    ends_.next_->previous_ = position.previous_;
    position.previous_->next_ = ends_.next_;
    ends_.previous_->next_ = &position;
    position.previous_ = ends_.previous_;
    ends_.previous_ = ends_.next_ = &ends_;
  }

  T* PopFront() {
    T* const element = front();
    if (element != nullptr) static_cast<ListNode*>(element)->Unlink();
    return element;
  }

 private:
  T* Element(ListNode* node) const {
    return node == &ends_ ? nullptr : static_cast<T*>(node);
  }

  ListNode ends_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_LIST_H_
